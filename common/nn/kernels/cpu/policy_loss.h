// The terms of a policy gradient, each as one autograd node.
#pragma once

#include "common/nn/core/tensors.h"
#include "common/nn/kernels/arithmetic.h"

namespace dreamweir::nn::fused {

// Log ratios are capped at this value, because an infinite ratio would turn a sum into NaN even
// where its weight is 0.
inline constexpr float kLargestLogRatio = 20;

// Returns (logits.log_softmax(-1) * one_hot).sum(-1).
Tensor LogProbability(const Tensor& logits, const Tensor& one_hot);

// Holds PPO's surrogate loss for one step, and its slope in the log of the ratio.
struct Surrogate {
  DW_INLINE Surrogate(float log_ratio, float advantage, float clip)
      : ratio(Exp(log_ratio > kLargestLogRatio ? kLargestLogRatio : log_ratio)) {
    const float free = -ratio * advantage;
    const float raised = ratio < 1 - clip ? 1 - clip : ratio;
    const float held = -(raised > 1 + clip ? 1 + clip : raised) * advantage;
    loss = held > free ? held : free;
    slope = held > free || log_ratio > kLargestLogRatio ? 0 : free;
  }

  float ratio, loss, slope;
};

// Implements rl::ClippedLoss(), PPO's surrogate loss. Only `log_ratios` gets a gradient.
Tensor ClippedLoss(const Tensor& log_ratios, const Tensor& advantages, float clip);

}  // namespace dreamweir::nn::fused
