// Makes the model that an experiment's dream names. The experiment must have been validated.
#pragma once

#include <memory>

#include "common/agents/trainer.h"
#include "common/dreams/world_model.h"
#include "common/nn/distributed/collective.h"

namespace dreamweir::dreams {

// With the weights that the trainer starts from.
std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device = torch::kCPU);

// Its policy weights are those that a WorldModel loads. That of a frozen model cannot update.
std::unique_ptr<agents::Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                             torch::Device device, nn::Collective& ranks);

}  // namespace dreamweir::dreams
