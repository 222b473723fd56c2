#pragma once

#include "common/nn/kernels/dispatch.h"
#include "common/nn/kernels/cpu/policy_loss.h"

namespace dreamweir::nn {

// An infinite ratio would spoil a sum even where its weight is 0.
inline constexpr float kLargestLogRatio = 20;

inline Tensor Ratios(const Tensor& log_ratios) {
  return log_ratios.clamp_max(kLargestLogRatio).exp();
}

// PPO's, for each step. `clip` is a scalar.
inline Tensor ClippedLoss(const Tensor& log_ratios, const Tensor& advantages, const Tensor& clip) {
  if (fused::Handles(log_ratios))
    return fused::ClippedLoss(log_ratios, advantages, clip.item<float>());
  const Tensor ratios = Ratios(log_ratios);
  return -torch::minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages);
}

}  // namespace dreamweir::nn
