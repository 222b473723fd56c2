#include "common/agents/model_free/policy.h"

#include "common/agents/weight_seed.h"

namespace dreamweir::agents::model_free {

ModelFreePolicy::ModelFreePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                 torch::Device device, Maker make_behaviour, int64_t state_interval)
    : blueprint_(spec, spaces, device),
      behaviour_(make_behaviour(
          nn::Scope(weights_, WeightSeed(spec), device).With(blueprint_.activation()), blueprint_)),
      state_interval_(state_interval) {
  for (const auto& [name, weight] : weights_) weight.requires_grad_(false);
  weights_.merge(Tensors(blueprint_.format.scaling().buffers()));
}

Tensors ModelFreePolicy::InitialState(Seats seats) const {
  Tensors state = behaviour_->InitialState(seats);
  state.merge(blueprint_.format.EmptyHistory(seats.count));
  return state;
}

Policy::Decision ModelFreePolicy::Act(const Tensors& rows, const Tensors& state, ActingMode mode,
                                      const nn::Noise& noise) const {
  const InputFormat& format = blueprint_.format;
  Decision decision{.state = state};
  Behaviour::Choice choice =
      behaviour_->Choose(format.FromStep(rows, decision.state), decision.state, mode, noise);
  decision.columns = format.codec().Decode(format.codec().FollowContext(rows, choice.action[0]));
  format.RememberAction(decision.columns, decision.state);
  format.scaling().TrackReturn(rows, decision.state, decision.columns);
  if (blueprint_.acting.record_features()) choice.columns["features"] = choice.features;
  for (const auto& [name, column] : choice.columns) decision.columns[name] = column[0];
  for (const auto& [name, before] : state) {
    if (name.starts_with(kMemory))
      decision.stored_state[name] = before.to(torch::kFloat16).nan_to_num();
  }
  return decision;
}

}  // namespace dreamweir::agents::model_free
