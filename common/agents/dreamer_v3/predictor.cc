#include "common/agents/dreamer_v3/predictor.h"

#include "common/agents/dreamer_v3/model.h"
#include "common/nn/symlog.h"

namespace dreamweir::agents::dreamer_v3 {
namespace {

class DreamerPredictor final : public Predictor {
 public:
  DreamerPredictor(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : scope_(weights_, 0, device),
        model_(ActingModel(scope_, spec.agent().dreamer_v3(), spaces), scope_,
               nn::Scope(slow_weights_, 0, device), spec.agent().dreamer_v3(), spaces) {}

  Belief Decode(const Tensors& state) const override {
    const Tensor& deter = state.at("deter");
    const Tensor stoch = nn::OneHot(state.at("classes"), model_.rssm.stoch().classes);
    Belief belief{.observations = model_.decoder(deter.unsqueeze(0), stoch.unsqueeze(0)),
                  .latent = torch::cat({deter, stoch}, -1)};
    for (auto& [name, value] : belief.observations)
      value = value.dim() == 3 ? nn::Symexp(value[0]) : value[0];
    belief.reward = model_.two_hot.Mean(model_.reward(belief.latent));
    return belief;
  }

  Tensors Imagine(const Tensors& state, const Tensors& actions,
                  const nn::Noise& noise) const override {
    const nn::Latent now{state.at("deter"), state.at("classes")};
    const nn::Latent next{torch::empty_like(now.deter), torch::empty_like(now.classes)};
    model_.rssm.Imagine(now, model_.actions.Encode(actions),
                        noise.Draw("prior", nn::Noise::Kind::kUniform, {}, now.classes.size(-1)),
                        next);
    return {{"deter", next.deter}, {"classes", next.classes}};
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

}  // namespace dreamweir::agents::dreamer_v3
