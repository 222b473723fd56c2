#include "common/agents/dreamer/training/world_model.h"

#include "common/agents/dreamer/training/representation.h"
#include "common/nn/kernels/cuda/operations.h"

namespace dreamweir::agents::dreamer {

Observed ObserveSequences(const Model& model, const Sequences& sequences, const nn::Noise& noise,
                          nn::Collective& ranks) {
  const Tensors rows = model.Perceive(sequences.rows);
  Observed out;
  out.tokens = model.Encode(sequences.rows, rows, &out.encoder_losses);
  out.posterior = model.rssm->Observe(sequences.initial, out.tokens, sequences.previous_actions,
                                      rows.at(column::kIsFirst), noise);
  // Several heads read these, so on a GPU they are rounded once for all.
  const auto rounded = [&](const Tensor& x) {
    return nn::gpu::Handles(x) ? model.reward.layers[0].Rounded(x) : x;
  };
  const Tensor deter = rounded(out.posterior.latent.deter);
  const Tensor stoch = rounded(out.posterior.stoch);
  out.features = torch::cat({deter, stoch}, -1);
  out.prior_logits = model.rssm->Prior(deter);
  out.reward_logits = model.reward(out.features);
  RepresentationOf(model.recipe)
      .AddLosses(model, {deter, stoch, rows, sequences.loss_mask}, ranks, out);

  out.kl = BalancedKl(model.recipe, out.posterior.logits, out.prior_logits, ranks);
  out.reward_loss = model.scalars.Loss(out.reward_logits, {{rows.at(column::kReward)}});
  if (!model.action_mask.layers.empty()) {
    out.action_mask_loss =
        torch::binary_cross_entropy_with_logits(
            model.action_mask(out.features),
            (rows.at(column::kActionMask) != 0).to(torch::kFloat32), {}, {}, at::Reduction::None)
            .sum(-1);
  }
  if (model.continuation.layers.empty()) return out;
  out.continuation_logit = model.continuation(out.features).squeeze(-1);
  out.continuation_loss = torch::binary_cross_entropy_with_logits(
      out.continuation_logit, ContinuationTarget(model.recipe, rows.at(column::kIsTerminal)), {},
      {}, at::Reduction::None);
  return out;
}

}  // namespace dreamweir::agents::dreamer
