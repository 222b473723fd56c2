// Makes the agent that an experiment names. The experiment must have been validated.
#pragma once

#include <memory>

#include "common/agents/policy.h"
#include "common/agents/predictor.h"
#include "common/agents/trainer.h"
#include "common/data/space.h"
#include "common/nn/distributed/collective.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

using TrainerMaker = std::unique_ptr<Trainer> (*)(const v1::ExperimentSpec&, const Spaces&,
                                                  torch::Device, nn::Collective&);

// Each agent's folder defines one of these as kAgent, which the functions below call.
struct Agent {
  std::unique_ptr<Policy> (*make_policy)(const v1::ExperimentSpec&, const Spaces&, torch::Device);
  TrainerMaker make_trainer;
  std::unique_ptr<Predictor> (*make_predictor)(const v1::ExperimentSpec&, const Spaces&,
                                               torch::Device) = nullptr;
};

#define DW_AGENT(field, agent, rules) \
  namespace agent {                   \
  extern const Agent kAgent;          \
  }
#include "common/agents/registry.def"
#undef DW_AGENT

// Returns a policy with the weights that the trainer starts from.
std::unique_ptr<Policy> MakePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                   torch::Device device = torch::kCPU);

// Returns one rank's trainer. `ranks` must outlive it.
std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks);

// Returns null for an agent without a world model.
std::unique_ptr<Predictor> MakePredictor(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                         torch::Device device);

}  // namespace dreamweir::agents
