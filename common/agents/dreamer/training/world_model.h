// The world model's pass over replayed sequences.
#pragma once

#include "common/agents/dreamer/networks/model.h"
#include "common/agents/dreamer/training/losses.h"

namespace dreamweir::agents::dreamer {

struct Sequences {
  nn::Latent initial;       // The state before the first row, [B, ...].
  Tensor previous_actions;  // The action that led to each row, as a vector.
  Tensors rows;             // [T, B, ...]
  Tensor importance;        // [B], or undefined if all count alike.
};

// All [T, B, ...]. Those of the continuation are undefined without that head.
struct Observed {
  Tensor tokens;
  nn::Posterior posterior;
  Tensor features;  // What the heads read.
  Tensor prior_logits, reward_logits, continuation_logit;
  Tensors reconstructions;

  KlLosses kl;
  Tensors reconstruction_losses;
  Tensor reward_loss, continuation_loss;
};

Observed ObserveSequences(const Model& model, const Sequences& sequences, const nn::Noise& noise,
                          nn::Collective& ranks);

}  // namespace dreamweir::agents::dreamer
