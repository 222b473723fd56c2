// The experiment that a model was saved with, as far as it may be obeyed. A run directory of the
// user's own counts as their config. A model file, or another user's run, may be anybody's work.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/formats/weights.h"
#include "dreamweir/v1/experiment.pb.h"
#include "tools/cli/options.h"

namespace dreamweir::cli {

// Applies `defaults`, and then the command's own settings. Only the user chooses env.python.
absl::StatusOr<v1::ExperimentSpec> SavedSpec(const Options& options, const Weights& model,
                                             std::vector<std::string> defaults = {});

// Refuses an env.id that names a module or a server, unless the user has agreed to it.
absl::Status CheckMayMakeEnv(const Options& options, const v1::ExperimentSpec& spec);

// If the run has lost them, it takes those of its environment.
absl::StatusOr<Spaces> SavedSpaces(const Options& options, const Weights& model);

}  // namespace dreamweir::cli
