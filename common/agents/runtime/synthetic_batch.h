#pragma once

#include "common/agents/trainer.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

// Random observations and rewards, an episode's end now and then, and the actions and states that
// an untrained policy has for them; without an agent, random actions. The same seed gives the same
// batch.
Batch SyntheticBatch(const v1::ExperimentSpec& spec, const Spaces& spaces, const Trainer& trainer,
                     int64_t sequences, uint64_t seed, torch::Device device = torch::kCPU);

}  // namespace dreamweir::agents
