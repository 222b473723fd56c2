#include "common/agents/model_free/policy.h"

#include "common/agents/runtime/given_actions.h"
#include "common/agents/weight_seed.h"

namespace dreamweir::agents::model_free {

ModelFreePolicy::ModelFreePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                 torch::Device device, Maker make_network, int64_t state_interval)
    : network_config_(spec, spaces, device),
      network_(make_network(
          nn::Scope(weights_, WeightSeed(spec), device).With(network_config_.activation()),
          network_config_)),
      state_interval_(state_interval) {
  for (const auto& [name, weight] : weights_) weight.requires_grad_(false);
  weights_.merge(Tensors(network_config_.format.scaling().buffers()));
}

Tensors ModelFreePolicy::InitialState(EnvSlice slice) const {
  Tensors state = network_->InitialState(slice);
  state.merge(network_config_.format.EmptyHistory(slice.count));
  return state;
}

Policy::Decision ModelFreePolicy::Act(const Tensors& rows, const Tensors& state, ActingMode mode,
                                      const nn::Noise& noise) const {
  const InputFormat& format = network_config_.format;
  Decision decision{.state = state};
  ActingNetwork::Choice choice =
      network_->Choose(format.FromStep(rows, decision.state), decision.state, mode, noise);
  decision.columns =
      format.codec().Decode(KeepGivenActions(format.codec(), rows, choice.action[0]));
  format.RememberAction(decision.columns, decision.state);
  format.scaling().TrackReturn(rows, decision.state, decision.columns);
  if (network_config_.acting.record_features()) choice.columns["features"] = choice.features;
  for (const auto& [name, column] : choice.columns) decision.columns[name] = column[0];
  for (const auto& [name, before] : state) {
    if (name.starts_with(kMemory))
      decision.stored_state[name] = before.to(torch::kFloat16).nan_to_num();
  }
  return decision;
}

}  // namespace dreamweir::agents::model_free
