// Makes the model that an experiment's dream names. The experiment must have been validated.
#pragma once

#include <memory>

#include "common/agents/registry.h"
#include "common/config/loop_plan.h"
#include "common/dreams/world_model.h"
#include "common/nn/distributed/collective.h"

namespace dreamweir::dreams {

// Returns a model with the weights that the trainer starts from.
std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device = torch::kCPU);

// Returns a trainer whose policy weights are those that a WorldModel loads. The trainer of a frozen
// model cannot update.
std::unique_ptr<agents::Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                             torch::Device device, nn::Collective& ranks);

// Returns what makes a loop's trainer: that of the agent, or that of the dream's model.
inline agents::TrainerMaker TrainerMakerFor(const config::LoopPlan& loop) {
  return loop.trainee == config::Trainee::kAgent ? agents::MakeTrainer : MakeTrainer;
}

}  // namespace dreamweir::dreams
