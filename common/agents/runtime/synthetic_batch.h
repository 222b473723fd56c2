#pragma once

#include "common/agents/trainer.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

// Returns a batch of random observations and rewards, with occasional ends of episodes. Its actions
// and states come from an untrained policy; without an agent, the actions are random. The same seed
// gives the same batch.
Batch SyntheticBatch(const v1::ExperimentSpec& spec, const Spaces& spaces, const Trainer& trainer,
                     int64_t sequences, uint64_t seed, torch::Device device = torch::kCPU);

}  // namespace dreamweir::agents
