#include "common/nn/layers/rssm_core.h"

#include "common/nn/kernels/cpu/gru.h"
#include "common/nn/kernels/cpu/scan.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/cuda/scan.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {
namespace {

Tensor PosteriorLogits(const Mlp& posterior, const Tensor& deter, const Tensor& observation) {
  const Layer& first = posterior.layers.front();
  const Mlp rest{{posterior.layers.begin() + 1, posterior.layers.end()}};
  return rest(first.Activate(first.Project(deter) + observation));
}

}  // namespace

Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter) {
  if (gpu::Handles(deter)) return gpu::GruUpdate(gates, projected, deter);
  if (gates.blocks == 1 && fused::Handles(projected))
    return fused::GruUpdate(projected, gates.bias, deter);
  const std::vector<Tensor> parts =
      (projected + gates.bias).unflatten(-1, {gates.blocks, 3, -1}).unbind(-2);
  const Tensor candidate = torch::tanh(parts[0].sigmoid() * parts[1]).flatten(-2);
  const Tensor update = torch::sigmoid(parts[2] - 1).flatten(-2);
  return update * candidate + (1 - update) * deter;
}

Tensor RssmCore::Step(const Tensor& deter, const Tensor& one_hot, const Tensor& action) const {
  const Tensor embeddings = torch::cat({embed_deter(deter), embed_stoch(one_hot), action}, -1);
  const Tensor hidden =
      deeper(mix_deter.Activate(mix_deter.Project(deter) + mix_embeddings.Project(embeddings)));
  return GruUpdate(gates, gates.Project(hidden), deter);
}

Posterior RssmCore::Observe(const Latent& initial, const RssmInputs& inputs) const {
  if (fused::Handles(initial.deter, gates.bfloat16)) return fused::Observe(*this, initial, inputs);
  if (gpu::Handles(initial.deter)) return gpu::Observe(*this, initial, inputs);
  const std::vector<Tensor> actions = inputs.action.unbind();
  const std::vector<Tensor> observations = inputs.observation.unbind();
  std::vector<Tensor> deters, classes, logits, samples;
  Tensor deter = initial.deter.detach();
  Tensor sample = OneHot(initial.sample, stoch.classes, deter.scalar_type());
  for (int64_t t = 0; t < std::ssize(actions); ++t) {
    const Tensor keep = inputs.keep[t].unsqueeze(-1);
    deter = deters.emplace_back(Step(keep * deter, keep * sample, actions[t]));
    logits.push_back(PosteriorLogits(posterior, deter, observations[t]));
    std::tie(classes.emplace_back(), sample) =
        stoch.SampleStraightThrough(logits[t], inputs.uniform[t]);
    samples.push_back(sample);
  }
  return {
      {torch::stack(deters), torch::stack(classes)}, torch::stack(logits), torch::stack(samples)};
}

void RssmCore::Advance(const Latent& state, const Tensor& action, const Latent& next) const {
  if (fused::Handles(state.deter, gates.bfloat16))
    return fused::Advance(*this, state, action, next.deter);
  const torch::NoGradGuard no_grad;
  if (state.features.defined()) return gpu::Advance(*this, state, action, next);
  next.deter.copy_(
      Step(state.deter, OneHot(state.sample, stoch.classes, next.deter.scalar_type()), action));
}

}  // namespace dreamweir::nn
