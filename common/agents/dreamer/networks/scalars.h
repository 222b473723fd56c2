#pragma once

#include <numbers>
#include <optional>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/distributions/two_hot.h"

namespace dreamweir::agents::dreamer {

// Returns each element's negative log-likelihood under a normal with standard deviation 1.
inline Tensor UnitGaussianLoss(const Tensor& mean, const Tensor& target) {
  return ((mean - target.detach()).square() + std::log(2 * std::numbers::pi)) / 2;
}

// Interprets the outputs of a reward or value head: as two-hot logits, or as the mean of a unit
// Gaussian if the recipe has no bins.
class Scalars {
 public:
  Scalars(const Recipe& recipe, const torch::TensorOptions& options) {
    if (recipe.bins > 0) two_hot_.emplace(recipe.bins, options, recipe.bins_in_symlog);
  }

  // Returns the predicted value, which has a gradient if `outputs` does.
  Tensor Mean(const Tensor& outputs) const {
    if (!two_hot_) return outputs.squeeze(-1);
    return outputs.requires_grad() ? two_hot_->MeanWithGradient(outputs) : two_hot_->Mean(outputs);
  }

  // Returns the weighted sum of the negative log-likelihoods of the targets, which get no gradient.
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
