// The terms of the loss, as functions of the networks' outputs. None of them is averaged here.
#pragma once

#include "common/agents/dreamer/networks/scalars.h"
#include "common/nn/layers/rssm_core.h"
#include "common/rl/returns.h"

namespace dreamweir::agents::dreamer {

struct KlLosses {
  Tensor kl;              // KL(posterior || prior)
  Tensor dynamics;        // The KL, clipped below at free_nats, which trains only the prior.
  Tensor representation;  // The same clipped KL, which trains only the posterior.
};

// Returns the KL terms, given the parameters of the posterior and the prior. If the recipe has
// clips_mean_kl, all ranks must call it.
KlLosses BalancedKl(const Recipe& recipe, const Tensor& posterior, const Tensor& prior,
                    nn::Collective& ranks);

// Returns HarmonyDream's loss: `loss` weighted by exp(-s), plus a penalty that keeps the learned
// `s` from growing.
inline Tensor Harmonize(const Tensor& loss, const Tensor& s) {
  return loss * (-s).exp() + torch::softplus(s);
}

// Returns the continuation head's target for real rows: 0 if terminal, and otherwise gamma, or 1
// with Returns::kThresholded.
Tensor ContinuationTarget(const Recipe& recipe, const Tensor& is_terminal);

// Holds the heads' predictions for imagined states 0 to H. Each tensor is [H+1, ...].
struct Predictions {
  Tensor reward;
  Tensor continuation;
  Tensor value;       // Returns bootstrap from this.
  Tensor slow_value;  // The critic is regularized towards this, if it is defined.
};

// Holds the terms for imagined states 0 to H-1. With Returns::kOwnStep, all but `returns` and
// `critic` end at H-2.
struct ActorCriticTerms {
  Tensor returns, advantage, log_probability, entropy;
  // These losses are weighted by the discounted chance of reaching the state.
  Tensor actor, critic;
};

// Holds N rollouts of H steps. `policy` and `critic_outputs` have gradients, which reach no further
// than the actor and the critic. Unless the recipe is pure REINFORCE, the actions and predictions
// have gradients too, which reach only the actor.
struct Imagined {
  nn::Latent states;              // [H+1, N, ...]
  Predictions predictions;        // [H+1, N]
  Tensor critic_outputs;          // [H, N, ...]
  nn::ActionDistribution policy;  // [H * N, ...]
  Tensor actions;                 // [H * N, ...]
};

// Returns the actor's and the critic's losses on `imagined`. `starts_terminal`, [N], is is_terminal
// of the real rows that the rollouts start from. Except with Returns::kOwnStep, it updates
// `normalizer`, so all ranks must call it.
ActorCriticTerms ImaginationLosses(const Recipe& recipe, const Scalars& scalars,
                                   const Imagined& imagined, const Tensor& starts_terminal,
                                   rl::ReturnNormalizer& normalizer, nn::Collective& ranks);

// Returns the loss that trains the critic towards `returns`, and also towards `slow_value` if that
// is defined.
Tensor CriticLoss(const Recipe& recipe, const Scalars& scalars, const Tensor& outputs,
                  const Tensor& returns, const Tensor& slow_value);

// Returns lambda-returns along real rows, [T-1, B]. `values`, [T, B], holds the imagined return
// from each row.
Tensor ReplayReturns(const Recipe& recipe, const Tensors& rows, const Tensor& values);

// Returns DreamerV2's lambda-returns, with rewards r, discounts g and values V:
// R[t] = r[t] + g[t] ((1 - lambda) V[t+1] + lambda R[t+1]).
inline Tensor OwnStepReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                             double lambda) {
  return rl::LambdaReturns(rewards.roll(1, 0), discounts.roll(1, 0), values, lambda);
}

}  // namespace dreamweir::agents::dreamer
