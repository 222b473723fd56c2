// The terms of a policy gradient, each as one autograd node.
#pragma once

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

// An infinite ratio would spoil a sum even where its weight is 0.
inline constexpr float kLargestLogRatio = 20;

// (logits.log_softmax(-1) * one_hot).sum(-1)
Tensor LogProbability(const Tensor& logits, const Tensor& one_hot);

// rl::ClippedLoss
Tensor ClippedLoss(const Tensor& log_ratios, const Tensor& advantages, float clip);

}  // namespace dreamweir::nn::fused
