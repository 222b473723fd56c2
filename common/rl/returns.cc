#include "common/rl/returns.h"

namespace dreamweir::rl {

Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     const Tensor& lambdas) {
  const Tensor carried = discounts * lambdas;
  const std::vector<Tensor> shares = carried.unbind();
  std::vector<Tensor> returns = (rewards + (discounts - carried) * values).slice(0, 1).unbind();
  Tensor later = values[-1];
  for (int64_t t = std::ssize(returns) - 1; t >= 0; --t)
    later = returns[t] = returns[t].addcmul(shares[t + 1], later);
  return torch::stack(returns);
}

Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     double lambda) {
  return LambdaReturns(rewards, discounts, values, torch::full({}, lambda, values.options()));
}

ReturnNormalizer::ReturnNormalizer(const v1::ReturnNormalizerSpec& spec,
                                   const torch::TensorOptions& options)
    : decay_(spec.decay()),
      floor_(spec.floor()),
      quantiles_{spec.low_percentile() / 100, spec.high_percentile() / 100},
      range_(torch::zeros({2}, options)) {}

void ReturnNormalizer::Update(const Tensor& returns, nn::Collective& ranks) {
  // Not torch::quantile, which may read its arguments back from the device. NaN sorts last.
  const Tensor sorted = std::get<0>(ranks.AllGather(returns.detach()).flatten().sort());
  const int64_t last = sorted.numel() - 1;
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(last);
    const auto below = static_cast<int64_t>(place);
    return sorted[below].lerp(sorted[std::min(below + 1, last)],
                              place - static_cast<double>(below));
  };
  const Tensor measured = torch::stack({quantile(quantiles_[0]), quantile(quantiles_[1])});
  range_.lerp_(torch::where((sorted[0] + sorted[last]).isfinite(), measured, range_), 1 - decay_);
}

}  // namespace dreamweir::rl
