#pragma once

#include <absl/status/statusor.h>

#include "common/agents/trainer.h"
#include "common/config/loop_plan.h"
#include "common/nn/distributed/collective.h"
#include "common/run/run_directory.h"

namespace dreamweir::learner {

// Holds the counters from which training begins.
struct ResumePoint {
  int64_t updates = 0;
  int64_t env_steps = 0;
  int64_t dream_steps = 0;
  bool resumed = false;
};

// Loads the newest checkpoint into `trainer`, or else the weights of init_from if that is set. The
// first rank reads them and broadcasts its state, so all ranks must call it.
absl::StatusOr<ResumePoint> Restore(const config::LoopPlan& loop, const RunDirectory& run,
                                    const agents::Trainer& trainer, nn::Collective& ranks);

// Returns `spaces` with the weights that a user's encoder starts from, if they have one. The first
// rank reads those from `run`. All ranks must call it.
absl::StatusOr<Spaces> WithEncoderWeights(Spaces spaces, const RunDirectory& run,
                                          nn::Collective& ranks);

}  // namespace dreamweir::learner
