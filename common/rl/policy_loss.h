#pragma once

#include "common/nn/kernels/cpu/policy_loss.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::rl {

// Returns exp(log_ratios), capped so that no ratio is infinite.
inline Tensor Ratios(const Tensor& log_ratios) {
  return log_ratios.clamp_max(nn::fused::kLargestLogRatio).exp();
}

// Returns PPO's clipped surrogate loss for each step. `clip` is a scalar.
inline Tensor ClippedLoss(const Tensor& log_ratios, const Tensor& advantages, const Tensor& clip) {
  if (nn::fused::Handles(log_ratios))
    return nn::fused::ClippedLoss(log_ratios, advantages, clip.item<float>());
  const Tensor ratios = Ratios(log_ratios);
  return -torch::minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages);
}

}  // namespace dreamweir::rl
