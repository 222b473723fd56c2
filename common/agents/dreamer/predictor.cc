#include "common/agents/dreamer/predictor.h"

#include "common/agents/dreamer/networks/model.h"

namespace dreamweir::agents::dreamer {
namespace {

class DreamerPredictor final : public Predictor {
 public:
  DreamerPredictor(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : scope_(weights_, 0, device),
        model_(ActingModel(scope_, RecipeOf(spec, spaces), spaces), scope_,
               nn::Scope(slow_weights_, 0, device), spaces) {
    weights_.merge(Tensors(model_.buffers));
  }

  Belief Decode(const Tensors& state) const override {
    const Tensor& deter = state.at("deter");
    const Tensor stoch = model_.recipe.latents.Vector(state.at("sample"));
    Belief belief{.latent = torch::cat({deter, stoch}, -1)};
    if (const std::optional<Decoder>& decoder = model_.decoder)
      belief.observations = decoder->Means((*decoder)(deter.unsqueeze(0), stoch.unsqueeze(0)));
    for (auto& [name, value] : belief.observations)
      value = model_.normalizer.Restore(name, value[0]);
    belief.reward = model_.Reward({deter, stoch});
    return belief;
  }

  Tensors Imagine(const Tensors& state, const Tensors& actions,
                  const nn::Noise& noise) const override {
    const nn::Latent now{state.at("deter"), state.at("sample")};
    const nn::Latent next{torch::empty_like(now.deter), torch::empty_like(now.sample)};
    model_.rssm->Imagine(now, model_.actions.Encode(actions),
                         model_.recipe.latents.GenerateNoise(noise, "prior", {}), next);
    return {{"deter", next.deter}, {"sample", next.sample}};
  }

  const Tensors& weights() const override { return weights_; }

 private:
  Tensors weights_, slow_weights_;
  nn::Scope scope_;
  Model model_;
};

}  // namespace

std::unique_ptr<Predictor> MakePredictor(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                         torch::Device device) {
  return std::make_unique<DreamerPredictor>(spec, spaces, device);
}

}  // namespace dreamweir::agents::dreamer
