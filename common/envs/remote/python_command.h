// Runs the commands that the Python package carries out, such as `dreamweir compare`.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace dreamweir::envs {

// Returns the command line for `arguments`, which begin with the command's name. If the
// interpreter lacks a package, that command says what to install, and exits with status 2.
absl::StatusOr<std::vector<std::string>> PythonCommand(const std::vector<std::string>& arguments);

}  // namespace dreamweir::envs
