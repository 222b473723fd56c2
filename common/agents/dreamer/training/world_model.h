// The world model's pass over replayed sequences.
#pragma once

#include "common/agents/dreamer/networks/model.h"
#include "common/agents/dreamer/training/losses.h"

namespace dreamweir::agents::dreamer {

struct Sequences {
  nn::Latent initial;       // The state before the first row, [B, ...].
  Tensor previous_actions;  // The action vector that led to each row, [T, B, ...].
  Tensors rows;             // [T, B, ...]
  Tensor importance;        // Importance weights, [B], or undefined if all are equal.
  Tensor loss_mask;         // bool, [T, B]. It is undefined if all rows carry a loss.
};

// Holds the world model's outputs and losses, each [T, B, ...]. The continuation's are undefined if
// the model has no such head.
struct Observed {
  Tensor tokens;
  nn::Posterior posterior;
  Tensor features;  // The heads read this: deter concatenated with stoch.
  Tensor prior_logits, reward_logits, continuation_logit;
  Tensors reconstructions;

  KlLosses kl;
  Tensors reconstruction_losses;
  Tensor barlow_loss;      // It is one scalar for all ranks, in place of the reconstruction losses.
  Tensors probe_losses;    // These train only the decoder.
  Tensors encoder_losses;  // A user's encoder gives these.
  Tensor reward_loss, continuation_loss;
  Tensor action_mask_loss;  // It is undefined without that head.
};

Observed ObserveSequences(const Model& model, const Sequences& sequences, const nn::Noise& noise,
                          nn::Collective& ranks);

}  // namespace dreamweir::agents::dreamer
