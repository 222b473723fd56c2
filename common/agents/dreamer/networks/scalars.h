#pragma once

#include <numbers>
#include <optional>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/distributions/two_hot.h"

namespace dreamweir::agents::dreamer {

// The negative log-likelihood under a normal of deviation 1, for each element.
inline Tensor UnitGaussianLoss(const Tensor& mean, const Tensor& target) {
  return ((mean - target.detach()).square() + std::log(2 * std::numbers::pi)) / 2;
}

// How a head's outputs describe a reward or a value: as two-hot logits, or as the mean of a unit
// Gaussian.
class Scalars {
 public:
  Scalars(const Recipe& recipe, const torch::TensorOptions& options) {
    if (recipe.bins > 0) two_hot_.emplace(recipe.bins, options, recipe.bins_in_symlog);
  }

  // It has a gradient if the outputs do.
  Tensor Mean(const Tensor& outputs) const {
    if (!two_hot_) return outputs.squeeze(-1);
    return outputs.requires_grad() ? two_hot_->MeanWithGradient(outputs) : two_hot_->Mean(outputs);
  }

  // The weighted sum of the negative log-likelihoods of the targets, which are constants.
  Tensor Loss(const Tensor& outputs, const std::vector<nn::TwoHot::Target>& targets) const {
    if (two_hot_) return two_hot_->Loss(outputs, targets);
    Tensor total = outputs.new_zeros({});
    for (const auto& [value, weight] : targets)
      total = total.add(UnitGaussianLoss(outputs.squeeze(-1), value), weight);
    return total;
  }

 private:
  std::optional<nn::TwoHot> two_hot_;
};

}  // namespace dreamweir::agents::dreamer
