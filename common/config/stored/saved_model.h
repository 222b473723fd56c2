// Finds the weights that a user means.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "common/formats/weights.h"
#include "common/run/run_directory.h"

namespace dreamweir::config {

// `path` is a run directory or a file of weights. A run gives those that met stop.eval_return, else
// the newest.
absl::StatusOr<Weights> ReadSavedWeights(const Path& path);

// The same, with the settings and the spaces that an export has. A checkpoint's are those of the
// run that it lies in. The spaces are empty if that has lost them.
absl::StatusOr<Weights> ReadSavedModel(const Path& path);

// The same two for a dream's model. A run gives its newest.
absl::StatusOr<Weights> ReadSavedDream(const Path& path);
absl::StatusOr<Weights> ReadSavedDreamModel(const Path& path);

}  // namespace dreamweir::config
