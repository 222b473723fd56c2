#pragma once

#include <absl/status/statusor.h>

#include "common/config/experiment.h"
#include "common/config/resources/memory.h"
#include "common/encoders/exporter.h"
#include "dreamweir/v1/experiment.pb.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {

struct LocalExperiment {
  v1::ExperimentSpec spec;
  config::EnvFacts env;
};

// Loads the command's experiment, and checks it against this machine's environment. Unless it
// resumes the run in `run_dir`, it also reads the dataset and the weights that it would start from.
// A user's encoder is exported, or is that of the resumed run; `encoder_pickle` may hold its
// factory.
absl::StatusOr<LocalExperiment> LoadLocally(const ConfigOptions& options,
                                            const std::string& run_dir = "",
                                            const std::string& encoder_pickle = "");

// Returns the check for an experiment that a coordinator will check again. It fills `env` only if
// an encoder has to be exported.
config::ExtraCheck CheckToSubmit(config::EnvFacts& env);

// Exports the user's encoder for a new run. One that was passed to dreamweir.train cannot be
// imported, so it is taken as it is from `run_dir`, or from the run that `config` lies in.
absl::StatusOr<SharedEncoder> EncoderToStart(const LocalExperiment& local, const Path& config,
                                             const encoders::ExportOptions& options,
                                             const Path& run_dir = {});

// Returns what the agent sees and does, and the size of a user's encoder, as text for the user.
std::string ExplainInputs(const Spaces& spaces);

}  // namespace dreamweir::cli
