#include "common/agents/dreamer_v3/losses.h"

namespace dreamweir::agents::dreamer_v3 {

KlLosses BalancedKl(const nn::Categoricals& stoch, const Tensor& posterior_logits,
                    const Tensor& prior_logits, double free_nats) {
  const Tensor posterior = stoch.Probabilities(posterior_logits);
  const Tensor prior = stoch.Probabilities(prior_logits);
  const Tensor dynamics = nn::KlDivergence(posterior.detach(), prior);
  const Tensor representation = nn::KlDivergence(posterior, prior.detach());
  return {dynamics.detach(), dynamics.clamp_min(free_nats), representation.clamp_min(free_nats)};
}

BehaviourLosses ImaginationLosses(const Spec& spec, const nn::TwoHot& two_hot,
                                  const Predictions& predictions,
                                  const nn::ActionDistribution& policy, const Tensor& actions,
                                  const Tensor& critic_logits, nn::ReturnNormalizer& normalizer,
                                  nn::Collective& ranks) {
  const auto& [reward, continuation, value, slow_value] = predictions;
  const auto all_but_last = [](const Tensor& x) { return x.slice(0, 0, -1); };
  const Tensor weight = all_but_last(continuation).cumprod(0);

  BehaviourLosses losses;
  losses.returns = nn::LambdaReturns(reward, continuation, value, spec.lambda());
  normalizer.Update(losses.returns, ranks);
  losses.advantage = (losses.returns - all_but_last(value)) / normalizer.Scale();
  losses.log_probability = policy.LogProbability(actions).view_as(weight);
  losses.entropy = policy.Entropy().view_as(weight);
  losses.actor =
      -weight * (losses.log_probability * losses.advantage + spec.entropy_scale() * losses.entropy);
  losses.critic =
      weight * CriticLoss(spec, two_hot, critic_logits, losses.returns, all_but_last(slow_value));
  return losses;
}

Tensor CriticLoss(const Spec& spec, const nn::TwoHot& two_hot, const Tensor& logits,
                  const Tensor& returns, const Tensor& slow_value) {
  return two_hot.Loss(logits, {{returns}, {slow_value, spec.slow_critic_scale()}});
}

Tensor ReplayReturns(const Spec& spec, const Tensors& rows, const Tensor& values) {
  const auto unless = [&](const char* flag, double value) {
    return value * (rows.at(flag) == 0).to(values.scalar_type());
  };
  return nn::LambdaReturns(rows.at(column::kReward), unless(column::kIsTerminal, Discount(spec)),
                           values, unless(column::kIsLast, spec.lambda()));
}

}  // namespace dreamweir::agents::dreamer_v3
