// Reads saved weights from a path that the user gives.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "common/formats/weights.h"
#include "common/run/run_directory.h"

namespace dreamweir::config {

// Reads an agent's weights from `path`, which is a file of weights or a run directory. From a run,
// it takes the weights that met stop.eval_return, or else the newest.
absl::StatusOr<Weights> ReadSavedWeights(const Path& path);

// Does what ReadSavedWeights does, and includes the settings and spaces. An export has its own, and
// a checkpoint gets those of its run. The spaces are empty if the run has lost them.
absl::StatusOr<Weights> ReadSavedModel(const Path& path);

// These two read a dream's model, as the two above read an agent. From a run, they take the newest.
absl::StatusOr<Weights> ReadSavedDream(const Path& path);
absl::StatusOr<Weights> ReadSavedDreamModel(const Path& path);

// The functions above also read from s3://. This one downloads what they need of the run, the
// checkpoint or the export at `url`, and returns the path that stands for it.
absl::StatusOr<Path> DownloadModel(const std::string& url, const Path& directory);

}  // namespace dreamweir::config
