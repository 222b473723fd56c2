#include "common/agents/dreamer_v3/policy.h"

#include "common/agents/dreamer_v3/model.h"

namespace dreamweir::agents::dreamer_v3 {
namespace {

class DreamerPolicy final : public Policy {
 public:
  DreamerPolicy(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : model_(nn::Scope(weights_, WeightSeed(spec), device), spec.agent().dreamer_v3(), spaces) {
    for (const auto& [name, weight] : weights_) weight.requires_grad_(false);
  }

  Tensors InitialState(Seats seats) const override {
    const int64_t count = seats.count;
    return {{"deter", torch::zeros({count, model_.rssm.deter_size()}, device())},
            {"classes", torch::zeros({count, model_.rssm.stoch().variables},
                                     torch::dtype(torch::kUInt8).device(device()))},
            {"action", torch::zeros({count, model_.actions.width()}, device())}};
  }

  // The latents are sampled in either mode: the model has only ever seen samples.
  Decision Act(const Tensors& rows, const Tensors& state, ActingMode mode,
               const nn::Noise& noise) const override {
    Tensors step;
    for (const auto& [name, column] : rows) step[name] = column.unsqueeze(0);
    const nn::Beliefs beliefs =
        model_.rssm.Observe({state.at("deter"), state.at("classes")}, model_.encoder(step),
                            state.at("action").unsqueeze(0), step.at(column::kIsFirst), noise);
    const nn::Latent latent{beliefs.latent.deter[0], beliefs.latent.classes[0]};
    const Tensor action = model_.actions.FollowContext(
        rows, model_.Actor(latent).Sample(mode == ActingMode::kGreedy
                                              ? torch::zeros_like(state.at("action"))
                                              : model_.action_head.DrawNoise(noise, {})));
    return {.columns = model_.actions.Decode(action),
            .state = {{"deter", latent.deter}, {"classes", latent.classes}, {"action", action}},
            .stored_state = ToStored(latent)};
  }

  const Tensors& weights() const override { return weights_; }

 private:
  Tensors weights_;
  ActingModel model_;
};

}  // namespace

std::unique_ptr<Policy> MakePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                   torch::Device device) {
  return std::make_unique<DreamerPolicy>(spec, spaces, device);
}

}  // namespace dreamweir::agents::dreamer_v3
