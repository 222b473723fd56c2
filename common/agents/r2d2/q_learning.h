// Implements R2D2's formulas. Q-values are in the rescaled space.
#pragma once

#include "common/rl/transitions.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::r2d2 {

// Rescale is h(x) = sign(x) (sqrt(|x| + 1) - 1) + eps x, and Unscale is its inverse.
Tensor Rescale(const Tensor& x, double eps);
Tensor Unscale(const Tensor& z, double eps);

// Returns the target h(G + γⁿ h⁻¹(values)) of each trained step, without a gradient. `values` is
// [length + n, B], and begins at the first trained step.
Tensor QTargets(const v1::R2D2Spec& spec, const rl::NStepReturns& returns, const Tensor& values);

// Returns the target network's value of the greedy action. With double_q, the online network picks
// that action.
Tensor BootstrapValues(const v1::R2D2Spec& spec, const Tensor& online, const Tensor& target);

// Returns the loss of each step. `importance` is [B], or undefined.
inline Tensor QLoss(const Tensor& errors, const Tensor& importance) {
  return importance.defined() ? errors.square() * (importance / 2) : errors.square() / 2;
}

// Returns the mask of the steps that carry a loss: the valid ones, and unless whole_sequences is
// set, only those up to the first end of an episode.
Tensor QMask(const v1::R2D2Spec& spec, const Tensor& valid);

// Returns priorities, [B], from `errors`, [length, B]. They are always finite and positive, so that
// each sequence can be sampled again.
Tensor QPriorities(const v1::R2D2Spec& spec, const Tensor& errors, const Tensor& mask);

}  // namespace dreamweir::agents::r2d2
