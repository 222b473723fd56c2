#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::envs {

// Reads options from env.kwargs, and remembers the first error. `spec` must outlive this object.
class Options {
 public:
  explicit Options(const v1::EnvSpec& spec) : spec_(spec) {}

  // Returns the option `name`, or `fallback` if it is absent. A value that is not an integer in
  // [least, most] also gives `fallback`, and records an error.
  int Integer(const std::string& name, int fallback, int least, int most);

  // Returns InvalidArgument if env.kwargs has an option that was never read, and otherwise the
  // first recorded error, or OK.
  absl::Status status() const;

 private:
  const v1::EnvSpec& spec_;
  std::vector<std::string> known_;
  absl::Status status_;
};

}  // namespace dreamweir::envs
