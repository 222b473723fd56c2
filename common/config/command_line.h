#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/config/experiment.h"

namespace dreamweir::config {

// Loads the experiment of a command's words. `config` is a file, or the name of one that ships with
// Dreamweir, with or without its folder and .yaml; or it is empty, and the overrides are all.
absl::StatusOr<v1::ExperimentSpec> LoadFromCommandLine(const std::string& config,
                                                       const std::vector<std::string>& overrides,
                                                       const ExtraCheck& check = nullptr);

}  // namespace dreamweir::config
