// The terms of the loss, as functions of the networks' outputs. None is averaged yet.
#pragma once

#include "common/agents/dreamer/networks/scalars.h"
#include "common/nn/layers/rssm_core.h"
#include "common/rl/returns.h"

namespace dreamweir::agents::dreamer {

struct KlLosses {
  Tensor kl;              // KL(posterior || prior)
  Tensor dynamics;        // The same, at least free_nats, training only the prior.
  Tensor representation;  // Likewise, training only the posterior.
};

// From the parameters of both.
KlLosses BalancedKl(const Recipe& recipe, const Tensor& posterior, const Tensor& prior,
                    nn::Collective& ranks);

// HarmonyDream's: the loss, weighted by exp(-s), plus what keeps the learned s from growing.
inline Tensor Harmonize(const Tensor& loss, const Tensor& s) {
  return loss * (-s).exp() + torch::softplus(s);
}

// What the continuation head learns for a real row.
Tensor ContinuationTarget(const Recipe& recipe, const Tensor& is_terminal);

// What the heads say about imagined states 0 to H, [H+1, ...].
struct Predictions {
  Tensor reward;
  Tensor continuation;
  Tensor value;       // What returns bootstrap from.
  Tensor slow_value;  // What the critic is pulled towards, if anything.
};

// For states 0 to H-1. With Returns::kOwnStep, all but the returns and the critic's end at H-2.
struct ActorCriticTerms {
  Tensor returns, advantage, log_probability, entropy;
  Tensor actor, critic;  // Weighted by the chance of reaching the state.
};

// N rollouts of H steps. `policy` and `critic_outputs` have gradients, which reach no further than
// the actor and the critic. Unless the recipe is all REINFORCE, so do the actions and predictions,
// which reach only the actor.
struct Imagined {
  nn::Latent states;              // [H+1, N, ...]
  Predictions predictions;        // [H+1, N]
  Tensor critic_outputs;          // [H, N, ...]
  nn::ActionDistribution policy;  // [H * N, ...]
  Tensor actions;                 // [H * N, ...]
};

// `starts_terminal` is the flag of the real rows that they start from, [N]. Updates `normalizer`.
ActorCriticTerms ImaginationLosses(const Recipe& recipe, const Scalars& scalars,
                                   const Imagined& imagined, const Tensor& starts_terminal,
                                   rl::ReturnNormalizer& normalizer, nn::Collective& ranks);

// Towards the returns, and towards the slow critic's mean if that is defined.
Tensor CriticLoss(const Recipe& recipe, const Scalars& scalars, const Tensor& outputs,
                  const Tensor& returns, const Tensor& slow_value);

// Lambda-returns along real rows, [T-1, B], where `values` are the imagined returns from each.
Tensor ReplayReturns(const Recipe& recipe, const Tensors& rows, const Tensor& values);

// DreamerV2's: R[t] = r[t] + g[t] ((1 - lambda) V[t+1] + lambda R[t+1]).
inline Tensor OwnStepReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                             double lambda) {
  return rl::LambdaReturns(rewards.roll(1, 0), discounts.roll(1, 0), values, lambda);
}

}  // namespace dreamweir::agents::dreamer
