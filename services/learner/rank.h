#pragma once

#include "common/agents/runtime/warm_up.h"
#include "common/worker/worker.h"

namespace dreamweir::learner {

// Runs one learner rank until the run ends, with the trainer that `make_trainer` builds.
absl::Status RunRank(Worker& worker, agents::TrainerMaker make_trainer);

}  // namespace dreamweir::learner
