#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "common/formats/weights.h"
#include "common/run/run_directory.h"

namespace dreamweir {

// The newest checkpoint that is whole; nothing if none was ever written. Passes over damaged ones
// with a warning in the log, and gives DataLoss if all are.
absl::StatusOr<std::optional<Weights>> ReadNewestCheckpoint(const RunDirectory& run);

// Then deletes all but the `keep` newest, counting from this one.
absl::Status WriteCheckpoint(const RunDirectory& run, const Weights& state, int keep);

// The right to write a run's checkpoints. Whoever took it last has it, so a learner that was given
// up and comes back spoils nothing.
class CheckpointKeeper {
 public:
  // First waits up to `patience` for an earlier one to be done.
  static absl::StatusOr<std::unique_ptr<CheckpointKeeper>> Take(const RunDirectory& run,
                                                                absl::Duration patience,
                                                                const std::stop_token& stop);

  // As WriteCheckpoint. Aborted if another has taken the right since.
  absl::Status Write(const Weights& state, int keep) const;

 private:
  explicit CheckpointKeeper(RunDirectory run) : run_(std::move(run)) {}

  Path directory() const { return run_.checkpoint(0).parent_path(); }
  Path mark() const { return directory() / ".keeper"; }

  RunDirectory run_;
  std::string id_;
  Descriptor lock_;
};

}  // namespace dreamweir
