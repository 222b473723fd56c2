#pragma once

#include <absl/status/statusor.h>

#include <set>
#include <string>
#include <vector>

#include "common/data/space.h"

namespace dreamweir::cli {

// From the keys that a person holds to an action. docs/dreams.md explains the words of dream.keys.
class Keymap {
 public:
  // Without `words`, digits and then letters, as far as they go.
  static absl::StatusOr<Keymap> Parse(const std::string& words, const Spaces& spaces);

  // The action columns of one environment.
  Arrays Press(const std::set<std::string>& held) const;

  const std::vector<std::string>& words() const { return words_; }

 private:
  Spaces spaces_;
  std::vector<std::string> words_;
};

}  // namespace dreamweir::cli
