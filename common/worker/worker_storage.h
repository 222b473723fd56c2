// Downloads what a worker needs from object storage.
#pragma once

#include "common/config/loop_plan.h"
#include "common/run/run_mirror.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir {

// Brings the files that `worker` goes on from into `own`, a directory for it alone, and takes over
// their upload from any earlier process in its place.
absl::StatusOr<storage::Mirror> TakeOverFiles(const v1::WorkerId& worker,
                                              const config::LoopPlan& loop, const RunDirectory& own,
                                              const std::string& url);

// Downloads each weight file or dataset at s3:// that `worker` will read, and changes the loop's
// settings to name the copy. It makes `copies` if there is one. A call after a failure goes on.
absl::Status DownloadInputs(const v1::WorkerId& worker, const RunDirectory& run,
                            config::LoopPlan& loop, std::optional<TemporaryDirectory>& copies);

// Returns the directory in which a loop's learners keep their checkpoints.
inline RunDirectory CheckpointDirectoryOf(const config::LoopPlan& loop, const RunDirectory& run) {
  return loop.trainee == config::Trainee::kAgent ? run : run.dream();
}

}  // namespace dreamweir
