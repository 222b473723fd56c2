#pragma once

#include <absl/status/statusor.h>

#include "common/config/resources/memory.h"
#include "dreamweir/v1/experiment.pb.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {

struct LocalExperiment {
  v1::ExperimentSpec spec;
  config::EnvFacts env;
};

// Loads the command's experiment, and checks it against this machine's environment. Unless it
// resumes the run in `run_dir`, it also reads the dataset and the weights that it would start from.
absl::StatusOr<LocalExperiment> LoadLocally(const ConfigOptions& options,
                                            const std::string& run_dir = "");

}  // namespace dreamweir::cli
