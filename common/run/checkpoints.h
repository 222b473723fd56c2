#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "common/formats/weights.h"
#include "common/run/run_directory.h"

namespace dreamweir {

// Returns the newest intact checkpoint, or nullopt if the run has none. Skips unreadable ones with
// a warning. If all are skipped, returns the newest one's error: DataLoss if it is damaged, or
// FailedPrecondition if a later release wrote it.
absl::StatusOr<std::optional<Weights>> ReadNewestCheckpoint(const RunDirectory& run);

// Writes a checkpoint atomically, then deletes older ones so that `keep` remain, counting this one.
absl::Status WriteCheckpoint(const RunDirectory& run, const Weights& state, int keep);

// Holds the right to write a run's checkpoints. The last caller of Take() has it, so a learner that
// was presumed dead and comes back cannot overwrite its successor's files.
class CheckpointKeeper {
 public:
  // Waits up to `patience` for the previous keeper to finish, then takes over regardless.
  static absl::StatusOr<std::unique_ptr<CheckpointKeeper>> Take(const RunDirectory& run,
                                                                absl::Duration patience,
                                                                const std::stop_token& stop);

  // Calls WriteCheckpoint(), or returns Aborted if another keeper has taken over.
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
