#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/config/experiment.h"

namespace dreamweir::config {

// Loads the experiment that a command line names. `config` is a file, or the name of a config that
// ships with Dreamweir, with or without its folder and .yaml. If it is empty, the overrides alone
// define the experiment.
absl::StatusOr<v1::ExperimentSpec> LoadFromCommandLine(const std::string& config,
                                                       const std::vector<std::string>& overrides,
                                                       const ExtraCheck& check = nullptr);

}  // namespace dreamweir::config
