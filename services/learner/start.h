#pragma once

#include <absl/status/statusor.h>

#include "common/agents/trainer.h"
#include "common/data/run_directory.h"
#include "common/nn/collective.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::learner {

// Where training begins.
struct Start {
  int64_t updates = 0;
  int64_t env_steps = 0;
  bool resumed = false;
};

// The first rank gives `trainer` the newest checkpoint, or else the weights of init_from if there
// is one. The others copy its state.
absl::StatusOr<Start> Restore(const v1::ExperimentSpec& spec, const RunDirectory& run,
                              const agents::Trainer& trainer, nn::Collective& ranks);

}  // namespace dreamweir::learner
