#include "common/agents/dreamer_v3/world_model.h"

namespace dreamweir::agents::dreamer_v3 {

Observed ObserveSequences(const Model& model, const Sequences& sequences, const nn::Noise& noise) {
  const Tensors& rows = sequences.rows;
  Observed out;
  out.tokens = model.encoder(rows);
  out.posterior = model.rssm.Observe(sequences.initial, out.tokens, sequences.previous_actions,
                                     rows.at(column::kIsFirst), noise);
  const Tensor& deter = out.posterior.latent.deter;
  out.features = torch::cat({deter, out.posterior.stoch}, -1);
  out.prior_logits = model.rssm.PriorLogits(deter);
  out.reward_logits = model.reward(out.features);
  out.continuation_logit = model.continuation(out.features).squeeze(-1);
  out.reconstructions = model.decoder(deter, out.posterior.stoch);

  out.kl = BalancedKl(model.rssm.stoch(), out.posterior.logits, out.prior_logits,
                      model.spec.free_nats());
  out.reconstruction_losses = model.decoder.Losses(out.reconstructions, rows);
  out.reward_loss = model.two_hot.Loss(out.reward_logits, {{rows.at(column::kReward)}});
  const Tensor goes_on = (rows.at(column::kIsTerminal) == 0).to(deter.scalar_type());
  out.continuation_loss = torch::binary_cross_entropy_with_logits(
      out.continuation_logit, Discount(model.spec) * goes_on, {}, {}, at::Reduction::None);
  return out;
}

}  // namespace dreamweir::agents::dreamer_v3
