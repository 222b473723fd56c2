// Advantages and value targets. No result here has a gradient.
#pragma once

#include "common/nn/core/tensors.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::rl {

// Describes a batch of steps. Each tensor is [T, B]. A step whose `trained` is 0 has no advantage,
// and the steps before it bootstrap from its value. That is how an episode's last row provides the
// bootstrap at a time limit.
struct Steps {
  Tensor rewards, discounts, trained;
};

// Returns x, where x[t] = terms[t] + carries[t] * x[t + 1] and x[T] = 0.
Tensor SumBackwards(const Tensor& terms, const Tensor& carries);

// Returns generalized advantage estimates (GAE), [T, B], from `values`, [T + 1, B].
Tensor Gae(const Steps& steps, const Tensor& values, double lambda);

// Returns the share of the variance of `returns` that `values` explain, over the `trained` steps.
Tensor ExplainedVariance(const Tensor& values, const Tensor& returns, const Tensor& trained);

// Holds the results of V-trace. Each tensor is [T, B].
struct VTrace {
  Tensor values;   // v[t] is the value function's target.
  Tensor returns;  // rewards[t] + discounts[t] * v[t + 1]
  Tensor weights;  // The clipped importance ratios weight the policy gradient.
  Tensor advantages;
};

// Computes V-trace from `values`, [T + 1, B]. `log_ratios`, [T, B], is the log of the target
// policy's probability over the behaviour policy's.
VTrace ComputeVTrace(const v1::VTraceSpec& spec, const Steps& steps, const Tensor& values,
                     const Tensor& log_ratios);

}  // namespace dreamweir::rl
