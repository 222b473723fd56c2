#include "common/agents/registry.h"

namespace dreamweir::agents {
namespace {

const Agent& AgentOf(const v1::ExperimentSpec& spec) {
#define DW_AGENT(field, folder, rules) \
  if (spec.agent().has_##field()) return folder::kAgent;
#include "common/agents/registry.def"  // NOLINT(readability-duplicate-include)
#undef DW_AGENT
  TORCH_CHECK(false, "the experiment names no agent that has a line in agents/registry.def");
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

std::unique_ptr<Predictor> MakePredictor(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                         torch::Device device) {
  const auto make = AgentOf(spec).make_predictor;
  return make == nullptr ? nullptr : make(spec, spaces, device);
}

}  // namespace dreamweir::agents
