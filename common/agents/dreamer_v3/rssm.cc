#include "common/agents/dreamer_v3/rssm.h"

namespace dreamweir::agents::dreamer_v3 {

Rssm::Rssm(const nn::Scope& scope, const Spec& spec, int64_t tokens, int64_t action_width) {
  const int64_t deter = spec.deter();
  const int64_t width = spec.width();
  const int64_t blocks = spec.blocks();
  const double eps = spec.norm_eps();
  core_.stoch = {spec.latents(), spec.classes(), spec.unimix()};
  const int64_t stoch = core_.stoch.size();

  core_.embed_deter = nn::Layer::Hidden(scope / "embed_deter", deter, width, eps);
  core_.embed_stoch = nn::Layer::Hidden(scope / "embed_stoch", stoch, width, eps);
  embed_action_ = nn::Layer::Hidden(scope / "embed_action", action_width, width, eps);
  core_.mix_embeddings.bfloat16 = scope.bfloat16();
  core_.mix_deter =
      nn::Layer::Hidden(scope / "recurrent" / 0, deter + blocks * 3 * width, deter, eps, blocks);
  for (int i = 1; i < spec.layers().recurrent(); ++i) {
    core_.deeper.layers.push_back(
        nn::Layer::Hidden(scope / "recurrent" / i, deter, deter, eps, blocks));
  }
  core_.gates = nn::Layer::Linear(scope / "gates", deter, 3 * deter, 1, blocks);
  core_.posterior = nn::Mlp::WithOutput(scope / "posterior", deter + tokens, width,
                                        spec.layers().posterior(), eps, stoch);
  prior_ = nn::Mlp::WithOutput(scope / "prior", deter, width, spec.layers().prior(), eps, stoch);
}

nn::RssmCore Rssm::Core() const {
  nn::RssmCore core = core_;
  const int64_t own = deter_size() / core.mix_deter.blocks;
  core.mix_embeddings.weight = core_.mix_deter.weight.slice(0, own);
  core.mix_deter.weight = core_.mix_deter.weight.slice(0, 0, own);
  core.posterior.layers[0].weight = core_.posterior.layers[0].weight.slice(0, 0, deter_size());
  return core;
}

nn::Beliefs Rssm::Observe(const nn::Latent& initial, const Tensor& tokens, const Tensor& actions,
                          const Tensor& is_first, const nn::Noise& noise) const {
  const Tensor keep = (is_first == 0).to(actions.scalar_type());
  const nn::Layer& first = core_.posterior.layers[0];
  const nn::Layer from_tokens{.weight = first.weight.slice(0, deter_size()),
                              .bfloat16 = first.bfloat16};
  return Core().Observe(initial, {.action = Embed(actions * keep.unsqueeze(-1)),
                                  .observation = from_tokens(tokens),
                                  .keep = keep,
                                  .uniform = noise.Draw("posterior", nn::Noise::Kind::kUniform,
                                                        {keep.size(0)}, stoch().variables)});
}

void Rssm::Imagine(const nn::Latent& state, const Tensor& action, const Tensor& uniform,
                   const nn::Latent& next) const {
  const torch::NoGradGuard no_grad;
  Core().Advance(state, Embed(action), next.deter);
  next.classes.copy_(stoch().Sample(prior_(next.deter), uniform));
}

}  // namespace dreamweir::agents::dreamer_v3
