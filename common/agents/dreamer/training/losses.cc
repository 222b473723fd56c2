#include "common/agents/dreamer/training/losses.h"

namespace dreamweir::agents::dreamer {
namespace {

Tensor AllButLast(const Tensor& x) { return x.defined() ? x.slice(0, 0, -1) : x; }

// Returns the discount on arriving at each imagined state. Only the current DreamerV3 predicts it
// for the first state, which is real.
Tensor Discounts(const Recipe& recipe, const Tensor& continuation, const Tensor& starts_terminal) {
  if (recipe.returns == Returns::kPredicted) return continuation;
  const auto discounted = [&](const Tensor& goes_on) {
    return recipe.discount * goes_on.to(continuation.scalar_type());
  };
  const Tensor later = continuation.slice(0, 1);
  return torch::cat({discounted(starts_terminal == 0).unsqueeze(0),
                     recipe.returns == Returns::kThresholded ? discounted(later > 0.5) : later});
}

// The discounted chance of reaching each state but the last.
Tensor Weights(const Recipe& recipe, const Tensor& discounts) {
  Tensor products = AllButLast(discounts.detach()).cumprod(0);
  if (recipe.returns == Returns::kPredicted) return products;
  if (recipe.returns == Returns::kThresholded) return products / std::max(recipe.discount, 1e-30);
  return torch::cat({torch::ones_like(products.slice(0, 0, 1)), AllButLast(products)});
}

}  // namespace

KlLosses BalancedKl(const Recipe& recipe, const Tensor& posterior, const Tensor& prior,
                    nn::Collective& ranks) {
  const Latents& latents = recipe.latents;
  const Tensor p = latents.Distribution(posterior);
  const Tensor q = latents.Distribution(prior);
  const Tensor dynamics = latents.Kl(p.detach(), q);
  const Tensor representation = latents.Kl(p, q.detach());
  const Tensor kl = dynamics.detach();
  if (!recipe.clips_mean_kl)
    return {kl, dynamics.clamp_min(recipe.free_nats), representation.clamp_min(recipe.free_nats)};
  const Tensor mean = kl.mean() / ranks.size();
  ranks.AllReduce(mean);
  const Tensor is_free = mean < recipe.free_nats;
  return {kl, dynamics.masked_fill(is_free, recipe.free_nats),
          representation.masked_fill(is_free, recipe.free_nats)};
}

Tensor ContinuationTarget(const Recipe& recipe, const Tensor& is_terminal) {
  const Tensor goes_on = (is_terminal == 0).to(torch::kFloat32);
  return recipe.returns == Returns::kThresholded ? goes_on : recipe.discount * goes_on;
}

ActorCriticTerms ImaginationLosses(const Recipe& recipe, const Scalars& scalars,
                                   const Imagined& imagined, const Tensor& starts_terminal,
                                   rl::ReturnNormalizer& normalizer, nn::Collective& ranks) {
  const auto& [reward, continuation, value, slow_value] = imagined.predictions;
  const Tensor discounts = Discounts(recipe, continuation, starts_terminal);
  const Tensor weight = Weights(recipe, discounts);

  Tensor returns;
  Tensor gain;  // What gradients through the dynamics raise.
  ActorCriticTerms losses;
  if (recipe.returns == Returns::kOwnStep) {
    // An action earns the return of the state that it leads to.
    returns = OwnStepReturns(reward, discounts, value, recipe.lambda);
    gain = returns.slice(0, 1);
    losses.advantage = (gain - value.slice(0, 0, -2)).detach();
  } else {
    returns = rl::LambdaReturns(reward, discounts, value, recipe.lambda);
    normalizer.Update(returns, ranks);
    gain = (returns - AllButLast(value)) / normalizer.Scale();
    losses.advantage = gain.detach();
  }
  losses.returns = returns.detach();

  const auto judged = [&](const Tensor& x) { return x.view_as(weight).slice(0, 0, gain.size(0)); };
  losses.entropy = judged(imagined.policy.Entropy(imagined.actions));
  Tensor objective = recipe.entropy_scale * losses.entropy;
  if (recipe.reinforce > 0) {
    losses.log_probability = judged(imagined.policy.LogProbability(imagined.actions.detach()));
    objective = objective.addcmul(losses.log_probability, losses.advantage, recipe.reinforce);
  }
  if (recipe.reinforce < 1) objective = objective.add(gain, 1 - recipe.reinforce);
  losses.actor = -judged(weight) * objective;
  losses.critic = weight * CriticLoss(recipe, scalars, imagined.critic_outputs, losses.returns,
                                      AllButLast(slow_value));
  return losses;
}

Tensor CriticLoss(const Recipe& recipe, const Scalars& scalars, const Tensor& outputs,
                  const Tensor& returns, const Tensor& slow_value) {
  if (!slow_value.defined()) return scalars.Loss(outputs, {{returns}});
  return scalars.Loss(outputs, {{returns}, {slow_value, recipe.slow.scale}});
}

Tensor ReplayReturns(const Recipe& recipe, const Tensors& rows, const Tensor& values) {
  const auto unless = [&](const char* flag, double value) {
    return value * (rows.at(flag) == 0).to(values.scalar_type());
  };
  return rl::LambdaReturns(rows.at(column::kReward), unless(column::kIsTerminal, recipe.discount),
                           values, unless(column::kIsLast, recipe.lambda));
}

}  // namespace dreamweir::agents::dreamer
