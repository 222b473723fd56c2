#include "common/nn/returns.h"

namespace dreamweir::nn {

Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     const Tensor& lambdas) {
  const torch::NoGradGuard no_grad;
  const Tensor carried = discounts * lambdas;
  const Tensor returns = (rewards + (discounts - carried) * values).slice(0, 1);
  Tensor later = values[-1];
  for (int64_t t = returns.size(0) - 1; t >= 0; --t) {
    later = returns[t].addcmul_(carried[t + 1], later);
  }
  return returns;
}

Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     double lambda) {
  return LambdaReturns(rewards, discounts, values, torch::full({}, lambda, values.options()));
}

ReturnNormalizer::ReturnNormalizer(const v1::ReturnNormalizerSpec& spec,
                                   const torch::TensorOptions& options)
    : decay_(spec.decay()),
      floor_(spec.floor()),
      quantiles_(torch::tensor({spec.low_percentile(), spec.high_percentile()}, options) / 100),
      range_(torch::zeros({2}, options)) {}

void ReturnNormalizer::Update(const Tensor& returns, Collective& ranks) {
  const Tensor measured = torch::quantile(ranks.Gather(returns.detach()), quantiles_);
  range_.lerp_(torch::where(measured.isfinite().all(), measured, range_), 1 - decay_);
}

}  // namespace dreamweir::nn
