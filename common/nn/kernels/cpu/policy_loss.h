// The terms of a policy gradient, each as one autograd node.
#pragma once

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

// Log ratios are capped at this value, because an infinite ratio would turn a sum into NaN even
// where its weight is 0.
inline constexpr float kLargestLogRatio = 20;

// Returns (logits.log_softmax(-1) * one_hot).sum(-1).
Tensor LogProbability(const Tensor& logits, const Tensor& one_hot);

// Implements rl::ClippedLoss(), PPO's surrogate loss. Only `log_ratios` gets a gradient.
Tensor ClippedLoss(const Tensor& log_ratios, const Tensor& advantages, float clip);

}  // namespace dreamweir::nn::fused
