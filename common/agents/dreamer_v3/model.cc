#include "common/agents/dreamer_v3/model.h"

namespace dreamweir::agents::dreamer_v3 {
namespace {

int64_t FeatureSize(const Spec& spec) { return spec.deter() + spec.latents() * spec.classes(); }

nn::Mlp Head(const nn::Scope& scope, const Spec& spec, int layers, int64_t out, double gain) {
  return nn::Mlp::WithOutput(scope, FeatureSize(spec), spec.width(), layers, spec.norm_eps(), out,
                             gain);
}

}  // namespace

ActingModel::ActingModel(const nn::Scope& scope, const Spec& spec, const Spaces& spaces)
    : actions(spaces, scope.device()),
      encoder(scope / "encoder", EncoderOptionsOf(spec), spaces),
      rssm(scope / "rssm", spec, encoder.size(), actions.width()),
      actor_trunk(nn::Mlp::Hidden(scope / "actor", FeatureSize(spec), spec.width(),
                                  spec.layers().actor(), spec.norm_eps())),
      action_head(scope / "actor" / "output", spec.width(), actions) {}

Model::Model(ActingModel acting, const nn::Scope& scope, const nn::Scope& slow_scope,
             const Spec& spec, const Spaces& spaces)
    : ActingModel(std::move(acting)),
      spec(spec),
      decoder(scope / "decoder", spec, spaces),
      two_hot(spec.bins(), torch::dtype(torch::kFloat32).device(scope.device())),
      reward(Head(scope / "reward", spec, spec.layers().reward(), spec.bins(), 0)),
      continuation(Head(scope / "continuation", spec, spec.layers().continuation(), 1, 1)),
      critic(Head(scope / "critic", spec, spec.layers().critic(), spec.bins(), 0)),
      slow_critic(Head(slow_scope / "critic", spec, spec.layers().critic(), spec.bins(), 0)) {}

Tensors ToStored(const nn::Latent& state) {
  // One bad update must not spoil the sequences that later start from its states.
  return {{"deter", state.deter.detach().nan_to_num().to(torch::kFloat16)},
          {"classes", state.classes}};
}

nn::Latent FromStored(const Tensors& stored) {
  return {stored.at("deter").to(torch::kFloat32), stored.at("classes")};
}

}  // namespace dreamweir::agents::dreamer_v3
