#pragma once

#include <absl/status/statusor.h>

#include <set>
#include <string>
#include <vector>

#include "common/data/space.h"

namespace dreamweir::cli {

// Maps the keys that a person holds to an action. docs/dreams.md explains the words of dream.keys.
class Keymap {
 public:
  // Parses dream.keys. If `words` is empty, actions get the digits and then the letters, as far as
  // those go. Returns InvalidArgument for an unknown key or a wrong number of words.
  static absl::StatusOr<Keymap> Parse(const std::string& words, const Spaces& spaces);

  // Returns the action columns of one environment for the `held` keys.
  Arrays Press(const std::set<std::string>& held) const;

  const std::vector<std::string>& words() const { return words_; }

 private:
  Spaces spaces_;
  std::vector<std::string> words_;
};

}  // namespace dreamweir::cli
