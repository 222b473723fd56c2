// Makes the agent that an experiment names. The experiment must have been validated.
#pragma once

#include <memory>

#include "common/agents/policy.h"
#include "common/agents/trainer.h"
#include "common/data/space.h"
#include "common/nn/collective.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

// What an agent provides, for the two functions below.
struct Agent {
  std::unique_ptr<Policy> (*make_policy)(const v1::ExperimentSpec&, const Spaces&, torch::Device);
  std::unique_ptr<Trainer> (*make_trainer)(const v1::ExperimentSpec&, const Spaces&, torch::Device,
                                           nn::Collective&);
};

// With the weights that the trainer starts from.
std::unique_ptr<Policy> MakePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                   torch::Device device = torch::kCPU);

// `ranks` must outlive it.
std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks);

}  // namespace dreamweir::agents
