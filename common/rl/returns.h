#pragma once

#include <array>

#include "common/nn/distributed/collective.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::rl {

// R[t] = r[t+1] + g[t+1] ((1 - lambda[t+1]) V[t+1] + lambda[t+1] R[t+1]), from R[H] = V[H].
// Inputs [H+1, ...], result [H, ...].
Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     const Tensor& lambdas);
Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     double lambda);

// Follows a low and a high percentile of returns with moving averages.
class ReturnNormalizer {
 public:
  ReturnNormalizer(const v1::ReturnNormalizerSpec& spec, const torch::TensorOptions& options);

  // Moves towards the percentiles of all ranks' returns, unless those are not finite.
  void Update(const Tensor& returns, nn::Collective& ranks);

  // What advantages are divided by.
  Tensor Scale() const { return (range_[1] - range_[0]).clamp_min(floor_); }

  // (low, high), updated in place.
  const Tensor& range() const { return range_; }

 private:
  double decay_;
  double floor_;
  std::array<double, 2> quantiles_;
  Tensor range_;
};

}  // namespace dreamweir::rl
