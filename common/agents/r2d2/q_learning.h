// R2D2's formulas. Q-values are in the rescaled space.
#pragma once

#include "common/rl/transitions.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::r2d2 {

// h(x) = sign(x) (sqrt(|x| + 1) - 1) + eps x
Tensor Rescale(const Tensor& x, double eps);
Tensor Unscale(const Tensor& z, double eps);

// For each of the trained steps, h(G + γⁿ h⁻¹(values)), with `values` [length + n, B] from the
// first of them on. No gradient.
Tensor QTargets(const v1::R2D2Spec& spec, const rl::NStepReturns& returns, const Tensor& values);

// The target network's value of the action that it prefers, or with double_q the online one does.
Tensor BootstrapValues(const v1::R2D2Spec& spec, const Tensor& online, const Tensor& target);

// Of each step. `importance` is [B], or undefined.
inline Tensor QLoss(const Tensor& errors, const Tensor& importance) {
  return importance.defined() ? errors.square() * (importance / 2) : errors.square() / 2;
}

// The steps that count: valid ones, and unless whole_sequences is set, only up to the first end.
Tensor QMask(const v1::R2D2Spec& spec, const Tensor& valid);

// [B], from errors [length, B]. Always finite and positive, so that each sequence is drawn again.
Tensor QPriorities(const v1::R2D2Spec& spec, const Tensor& errors, const Tensor& mask);

}  // namespace dreamweir::agents::r2d2
