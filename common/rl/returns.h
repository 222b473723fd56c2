#pragma once

#include <array>

#include "common/nn/distributed/collective.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::rl {

// Returns the lambda-returns R, [H, ...], from inputs of [H + 1, ...]. With rewards r, discounts g
// and values V, and starting from R[H] = V[H]:
// R[t] = r[t+1] + g[t+1] ((1 - lambda[t+1]) V[t+1] + lambda[t+1] R[t+1]).
Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     const Tensor& lambdas);
Tensor LambdaReturns(const Tensor& rewards, const Tensor& discounts, const Tensor& values,
                     double lambda);

// Tracks a low and a high percentile of the returns with exponential moving averages.
class ReturnNormalizer {
 public:
  ReturnNormalizer(const v1::ReturnNormalizerSpec& spec, const torch::TensorOptions& options);

  // Moves the averages towards the percentiles of all ranks' returns, unless a return is not
  // finite. All ranks must call it.
  void Update(const Tensor& returns, nn::Collective& ranks);

  // Returns the divisor for advantages.
  Tensor Scale() const { return (range_[1] - range_[0]).clamp_min(floor_); }

  // Returns the averages as (low, high). Update() changes this tensor in place.
  const Tensor& range() const { return range_; }

 private:
  double decay_;
  double floor_;
  std::array<double, 2> quantiles_;
  Tensor range_;
};

}  // namespace dreamweir::rl
