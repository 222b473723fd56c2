#include "common/agents/registry.h"

#include <algorithm>

#include "common/agents/dreamer_v3/policy.h"
#include "common/agents/dreamer_v3/trainer.h"

namespace dreamweir::agents {
namespace {

struct Agent {
  v1::AgentSpec::KindCase kind;
  decltype(&MakePolicy) make_policy;
  decltype(&MakeTrainer) make_trainer;
};

constexpr Agent kAgents[] = {
    {v1::AgentSpec::kDreamerV3, dreamer_v3::MakePolicy, dreamer_v3::MakeTrainer},
};

const Agent& AgentOf(const v1::ExperimentSpec& spec) {
  const Agent* agent = std::ranges::find(kAgents, spec.agent().kind_case(), &Agent::kind);
  TORCH_CHECK(agent != std::end(kAgents), "the experiment names no agent of the registry");
  return *agent;
}

}  // namespace

std::unique_ptr<Policy> MakePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                   torch::Device device) {
  return AgentOf(spec).make_policy(spec, spaces, device);
}

std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks) {
  return AgentOf(spec).make_trainer(spec, spaces, device, ranks);
}

}  // namespace dreamweir::agents
