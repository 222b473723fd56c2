#include "common/rl/advantages.h"

#include "common/nn/kernels/dispatch.h"

namespace dreamweir::rl {
namespace {

Tensor Errors(const Steps& steps, const Tensor& values) {
  return (steps.rewards + steps.discounts * values.slice(0, 1) - values.slice(0, 0, -1)) *
         steps.trained;
}

Tensor SumBackwardsOnCpu(const Tensor& terms, const Tensor& carries) {
  Tensor sums = terms.clone(torch::MemoryFormat::Contiguous);
  const Tensor factors = carries.expand_as(terms).contiguous();
  float* sum = sums.data_ptr<float>();
  const float* carry = factors.const_data_ptr<float>();
  const int64_t step = sums.stride(0);
  for (int64_t i = sums.numel() - step - 1; i >= 0; --i) sum[i] += carry[i] * sum[i + step];
  return sums;
}

}  // namespace

Tensor SumBackwards(const Tensor& terms, const Tensor& carries) {
  const torch::NoGradGuard no_grad;
  if (nn::fused::Handles(terms) && nn::fused::Handles(carries))
    return SumBackwardsOnCpu(terms, carries);
  // Each round doubles the steps that a sum covers, so there are log T operations and not T.
  Tensor sums = terms.clone();
  Tensor products = carries;
  for (int64_t reach = 1; reach < terms.size(0); reach *= 2) {
    const int64_t count = terms.size(0) - reach;
    products = products.slice(0, 0, count);
    sums.slice(0, 0, count).add_(products * sums.slice(0, reach));
    if (reach < count) products = products.slice(0, 0, count - reach) * products.slice(0, reach);
  }
  return sums;
}

Tensor Gae(const Steps& steps, const Tensor& values, double lambda) {
  const torch::NoGradGuard no_grad;
  return SumBackwards(Errors(steps, values), steps.discounts * lambda * steps.trained);
}

Tensor ExplainedVariance(const Tensor& values, const Tensor& returns, const Tensor& trained) {
  const torch::NoGradGuard no_grad;
  const Tensor weights = trained / trained.sum().clamp_min(1);
  const auto variance = [&](const Tensor& x) {
    return ((x - (x * weights).sum()).square() * weights).sum();
  };
  const Tensor total = variance(returns);
  return (total - variance(returns - values)) / total.clamp_min(1e-20);
}

VTrace ComputeVTrace(const v1::VTraceSpec& spec, const Steps& steps, const Tensor& values,
                     const Tensor& log_ratios) {
  const torch::NoGradGuard no_grad;
  const auto clipped = [&](double most) {
    return log_ratios.exp().clamp_max(most) * steps.trained;
  };
  const Tensor own = values.slice(0, 0, -1);
  VTrace out{.values = own + SumBackwards(clipped(spec.rho_clip()) * Errors(steps, values),
                                          clipped(spec.c_clip()) * spec.lambda() * steps.discounts),
             .weights = clipped(spec.policy_rho_clip())};
  out.returns =
      steps.rewards + steps.discounts * torch::cat({out.values.slice(0, 1), values.slice(0, -1)});
  out.advantages = out.weights * (out.returns - own);
  return out;
}

}  // namespace dreamweir::rl
