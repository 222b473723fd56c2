#include "common/agents/dreamer/policy.h"

#include "common/agents/dreamer/planner.h"
#include "common/agents/runtime/exploration.h"
#include "common/agents/runtime/given_actions.h"

namespace dreamweir::agents::dreamer {
namespace {

class DreamerPolicy final : public Policy {
 public:
  DreamerPolicy(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : model_(nn::Scope(weights_, WeightSeed(spec), device), RecipeOf(spec, spaces), spaces) {
    for (const auto& [name, weight] : weights_) weight.requires_grad_(false);
    weights_.merge(Tensors(model_.buffers));
  }

  Tensors InitialState(EnvSlice slice) const override {
    const int64_t count = slice.count;
    return {{"deter", torch::zeros({count, model_.recipe.deter}, device())},
            {"sample", model_.recipe.latents.Zeros(count, device())},
            {"action", torch::zeros({count, model_.actions.width()}, device())}};
  }

  // The latents are sampled in either mode: the model has only ever seen samples.
  Decision Act(const Tensors& rows, const Tensors& state, ActingMode mode,
               const nn::Noise& noise) const override {
    Tensors step;
    for (const auto& [name, column] : rows) step[name] = column.unsqueeze(0);
    const nn::Posterior posterior = model_.rssm->Observe(
        {state.at("deter"), state.at("sample")}, model_.Encode(step, model_.Perceive(step)),
        state.at("action").unsqueeze(0), step.at(column::kIsFirst), noise);
    const nn::Latent latent{posterior.latent.deter[0], posterior.latent.sample[0]};
    const Tensor legal = model_.actions.Legal(rows);
    Tensor action = Choose(latent, legal, mode, noise);
    if (mode == ActingMode::kCollect && model_.recipe.exploration)
      action = Explore(*model_.recipe.exploration, model_.actions, action, legal, noise);
    action = KeepGivenActions(model_.actions, rows, action);
    return {.columns = model_.actions.Decode(action),
            .state = {{"deter", latent.deter}, {"sample", latent.sample}, {"action", action}},
            .stored_state = model_.recipe.stores_states ? ToStored(latent) : Tensors()};
  }

  const Tensors& weights() const override { return weights_; }

 private:
  Tensor Choose(const nn::Latent& state, const Tensor& legal, ActingMode mode,
                const nn::Noise& noise) const {
    if (model_.recipe.planner) return Plan(*model_.recipe.planner, model_, state, legal, noise);
    const nn::ActionDistribution policy = (*model_.actor)(state).Masked(legal);
    return mode == ActingMode::kGreedy ? policy.Mode()
                                       : policy.Sample(model_.actor->head.GenerateNoise(noise, {}));
  }

  Tensors weights_;
  ActingModel model_;
};

}  // namespace

std::unique_ptr<Policy> MakePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                   torch::Device device) {
  return std::make_unique<DreamerPolicy>(spec, spaces, device);
}

}  // namespace dreamweir::agents::dreamer
