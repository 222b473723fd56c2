#pragma once

#include <map>
#include <optional>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/distributed/gradient_averager.h"
#include "common/nn/optim/adam.h"
#include "common/nn/optim/laprop.h"

namespace dreamweir::agents::dreamer {

// Averages gradients over all ranks and applies them with the recipe's LaProp, or with its Adams.
class Optimizer {
 public:
  Optimizer(const Recipe& recipe, const Tensors& parameters, nn::Collective& ranks,
            int64_t bucket_bytes);

  // Backpropagates `loss`, takes one step and returns the global gradient norm. If that norm is not
  // finite, neither the parameters nor the optimizer's state change.
  Tensor Step(const Tensor& loss);

  // Returns how many steps were applied. It may be called only if the recipe uses Adam.
  const Tensor& steps() const { return adams_.begin()->second.steps(); }
  // Returns the tensors that a checkpoint must save, as views of the live state.
  const Tensors& state() const { return state_; }

 private:
  nn::FlatParameters flat_;
  nn::GradientAverager averager_;
  std::optional<nn::LaProp> laprop_;
  std::map<std::string, nn::Adam> adams_;
  Tensors state_;
};

}  // namespace dreamweir::agents::dreamer
