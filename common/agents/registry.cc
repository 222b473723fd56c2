#include "common/agents/registry.h"

#include <map>

#include "common/agents/dreamer/policy.h"
#include "common/agents/dreamer/predictor.h"
#include "common/agents/dreamer/training/trainer.h"
#include "common/agents/model_free/agents.h"
#include "common/agents/retrieval/agent.h"

namespace dreamweir::agents {
namespace {

Agent AgentOf(const v1::ExperimentSpec& spec) {
  const Agent of_dreamers = {dreamer::MakePolicy, dreamer::MakeTrainer, dreamer::MakePredictor};
  const std::map<v1::AgentSpec::KindCase, Agent> agents = {
      {v1::AgentSpec::kDreamerV3, of_dreamers},
      {v1::AgentSpec::kDreamerV2, of_dreamers},
      {v1::AgentSpec::kDreamerV1, of_dreamers},
      {v1::AgentSpec::kPlanet, of_dreamers},
      {v1::AgentSpec::kRetrieval, retrieval::kAgent},
      {v1::AgentSpec::kR2D2, model_free::kR2d2},
      {v1::AgentSpec::kPpo, model_free::kPpo},
      {v1::AgentSpec::kImpala, model_free::kImpala},
      {v1::AgentSpec::kOptionCritic, model_free::kOptionCritic},
      {v1::AgentSpec::kDualPolicy, model_free::kDualPolicy},
      {v1::AgentSpec::kDiamond, model_free::kDiamond},
  };
  const auto found = agents.find(spec.agent().kind_case());
  TORCH_CHECK(found != agents.end(), "the experiment names no agent of the registry");
  return found->second;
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
