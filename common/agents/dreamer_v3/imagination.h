// Rollouts of the policy inside the world model.
#pragma once

#include "common/agents/dreamer_v3/losses.h"
#include "common/agents/dreamer_v3/model.h"

namespace dreamweir::agents::dreamer_v3 {

// N rollouts of H steps. Only `policy` and `critic_logits` have gradients, which reach no further
// than the actor and the critic.
struct Imagined {
  nn::Latent states;              // [H+1, N, ...]
  Predictions predictions;        // [H+1, N]
  Tensor critic_logits;           // [H, N, bins]
  nn::ActionDistribution policy;  // [H * N, ...]
  Tensor actions;                 // [H * N, ...]
};

// One rollout from each of `starts`, [T, B, ...].
Imagined Imagine(const Model& model, const nn::Latent& starts, const nn::Noise& noise);

}  // namespace dreamweir::agents::dreamer_v3
