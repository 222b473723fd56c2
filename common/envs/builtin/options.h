#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::envs {

// Reads env.kwargs, and remembers the first thing wrong with it.
class Options {
 public:
  explicit Options(const v1::EnvSpec& spec) : spec_(spec) {}

  // `fallback` if the option is absent or wrong.
  int Integer(const std::string& name, int fallback, int least, int most);

  // Also fails for an option that nobody asked for.
  absl::Status status() const;

 private:
  const v1::EnvSpec& spec_;
  std::vector<std::string> known_;
  absl::Status status_;
};

}  // namespace dreamweir::envs
