#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "common/data/run_directory.h"
#include "common/data/weights.h"

namespace dreamweir {

// The newest checkpoint that is whole; nothing if none was ever written. Passes over damaged ones
// with a warning in the log, and gives DataLoss if all are.
absl::StatusOr<std::optional<Weights>> ReadNewestCheckpoint(const RunDirectory& run);

// Then deletes all but the `keep` newest, counting from this one.
absl::Status WriteCheckpoint(const RunDirectory& run, const Weights& state, int keep);

}  // namespace dreamweir
