#include "common/agents/registry.h"

#include "common/config/schema/parts.h"

namespace dreamweir::agents {
namespace {

const Agent& AgentOf(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  TORCH_CHECK(config::EncoderOf(spec).empty() || spaces.encoder != nullptr,
              "the agent has the encoder ", config::EncoderOf(spec),
              ", but its run's encoder.safetensors is missing");
#define DW_AGENT(field, folder, rules) \
  if (spec.agent().has_##field()) return folder::kAgent;
#include "common/agents/registry.def"  // NOLINT(readability-duplicate-include)
#undef DW_AGENT
  TORCH_CHECK(false, "the experiment names no agent that has a line in agents/registry.def");
}

}  // namespace

std::unique_ptr<Policy> MakePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                   torch::Device device) {
  return AgentOf(spec, spaces).make_policy(spec, spaces, device);
}

std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks) {
  return AgentOf(spec, spaces).make_trainer(spec, spaces, device, ranks);
}

std::unique_ptr<Predictor> MakePredictor(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                         torch::Device device) {
  const auto make = AgentOf(spec, spaces).make_predictor;
  return make == nullptr ? nullptr : make(spec, spaces, device);
}

}  // namespace dreamweir::agents
