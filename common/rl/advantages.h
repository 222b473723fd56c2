// Targets from rewards and values. None has a gradient.
#pragma once

#include "common/nn/core/tensors.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::rl {

// Each [T, B]. A step that is not `trained` has no advantage, and the steps before it bootstrap
// from its value. That is how an episode's last row serves a time limit.
struct Steps {
  Tensor rewards, discounts, trained;
};

// x[t] = terms[t] + carries[t] x[t + 1], from x[T] = 0.
Tensor SumBackwards(const Tensor& terms, const Tensor& carries);

// Generalized advantage estimates, [T, B], from `values` [T + 1, B].
Tensor Gae(const Steps& steps, const Tensor& values, double lambda);

// The share of the variance of `returns` that `values` account for, over the `trained` steps.
Tensor ExplainedVariance(const Tensor& values, const Tensor& returns, const Tensor& trained);

// Each [T, B].
struct VTrace {
  Tensor values;   // v[t], the value function's target.
  Tensor returns;  // r[t] + g[t] v[t + 1]
  Tensor weights;  // Of the policy gradient: the clipped ratios.
  Tensor advantages;
};

// `log_ratios` are of the target policy's probabilities to the behaviour's.
VTrace ComputeVTrace(const v1::VTraceSpec& spec, const Steps& steps, const Tensor& values,
                     const Tensor& log_ratios);

}  // namespace dreamweir::rl
