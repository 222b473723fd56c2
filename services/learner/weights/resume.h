#pragma once

#include <absl/status/statusor.h>

#include "common/agents/trainer.h"
#include "common/config/loop_plan.h"
#include "common/nn/distributed/collective.h"
#include "common/run/run_directory.h"

namespace dreamweir::learner {

// Where training begins.
struct ResumePoint {
  int64_t updates = 0;
  int64_t env_steps = 0;
  int64_t dream_steps = 0;
  bool resumed = false;
};

// Where a loop's learners keep their checkpoints.
inline RunDirectory CheckpointDirectoryOf(const config::LoopPlan& loop, const RunDirectory& run) {
  return loop.trainee == config::Trainee::kAgent ? run : run.dream();
}

// The first rank gives `trainer` the newest checkpoint, or else the weights of init_from if there
// is one. The others copy its state.
absl::StatusOr<ResumePoint> Restore(const config::LoopPlan& loop, const RunDirectory& run,
                                    const agents::Trainer& trainer, nn::Collective& ranks);

}  // namespace dreamweir::learner
