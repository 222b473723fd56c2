#include "common/nn/rssm_core.h"

#include "common/nn/fused/dispatch.h"
#include "common/nn/fused/scan.h"
#include "common/nn/gpu/operations.h"

namespace dreamweir::nn {
namespace {

Tensor Step(const RssmCore& core, const Tensor& deter, const Tensor& stoch, const Tensor& action) {
  const Tensor embeddings =
      torch::cat({core.embed_deter(deter), core.embed_stoch(stoch), action}, -1);
  const Tensor hidden = core.deeper(core.mix_deter.Activate(
      core.mix_deter.Project(deter) + core.mix_embeddings.Project(embeddings)));
  if (gpu::Handles(deter)) return gpu::GruUpdate(core.gates, core.gates.Project(hidden), deter);
  const std::vector<Tensor> gates =
      core.gates(hidden).unflatten(-1, {core.gates.blocks, 3, -1}).unbind(-2);
  const Tensor candidate = torch::tanh(gates[0].sigmoid() * gates[1]).flatten(-2);
  const Tensor update = torch::sigmoid(gates[2] - 1).flatten(-2);
  return update * candidate + (1 - update) * deter;
}

Tensor PosteriorLogits(const Mlp& posterior, const Tensor& deter, const Tensor& observation) {
  const Layer& first = posterior.layers.front();
  const Mlp rest{{posterior.layers.begin() + 1, posterior.layers.end()}};
  return rest(first.Activate(first.Project(deter) + observation));
}

}  // namespace

Beliefs RssmCore::Observe(const Latent& initial, const Evidence& evidence) const {
  if (!gates.bfloat16 && fused::Handles(initial.deter))
    return fused::Observe(*this, initial, evidence);
  const RssmCore core = gpu::Handles(initial.deter)
                            ? gpu::ForLoop(*this, evidence.keep.size(0), evidence.keep.size(1))
                            : *this;
  const std::vector<Tensor> actions = evidence.action.unbind();
  const std::vector<Tensor> observations = evidence.observation.unbind();
  std::vector<Tensor> deters, classes, logits, samples;
  Tensor deter = initial.deter.detach();
  Tensor sample = OneHot(initial.classes, stoch.classes, deter.scalar_type());
  for (int64_t t = 0; t < std::ssize(actions); ++t) {
    const Tensor keep = evidence.keep[t].unsqueeze(-1);
    deter = deters.emplace_back(Step(core, keep * deter, keep * sample, actions[t]));
    logits.push_back(PosteriorLogits(core.posterior, deter, observations[t]));
    std::tie(classes.emplace_back(), sample) =
        stoch.SampleStraightThrough(logits[t], evidence.uniform[t]);
    samples.push_back(sample);
  }
  return {
      {torch::stack(deters), torch::stack(classes)}, torch::stack(logits), torch::stack(samples)};
}

void RssmCore::Advance(const Latent& state, const Tensor& action, const Tensor& next) const {
  if (!gates.bfloat16 && fused::Handles(state.deter))
    return fused::Advance(*this, state, action, next);
  const torch::NoGradGuard no_grad;
  next.copy_(
      Step(*this, state.deter, OneHot(state.classes, stoch.classes, next.scalar_type()), action));
}

}  // namespace dreamweir::nn
