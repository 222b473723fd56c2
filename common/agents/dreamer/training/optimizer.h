#pragma once

#include <map>
#include <optional>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/distributed/gradient_averager.h"
#include "common/nn/optim/adam.h"
#include "common/nn/optim/laprop.h"

namespace dreamweir::agents::dreamer {

// Takes gradient steps with all ranks, by a recipe's LaProp or its Adams.
class Optimizer {
 public:
  Optimizer(const Recipe& recipe, const Tensors& parameters, nn::Collective& ranks,
            int64_t bucket_bytes);

  // Returns the norm of all gradients. If that is not finite, nothing has changed.
  Tensor Step(const Tensor& loss);

  // Those that were taken. Only with Adams.
  const Tensor& steps() const { return adams_.begin()->second.steps(); }
  // Live views of all that a checkpoint needs.
  const Tensors& state() const { return state_; }

 private:
  nn::FlatParameters flat_;
  nn::GradientAverager averager_;
  std::optional<nn::LaProp> laprop_;
  std::map<std::string, nn::Adam> adams_;
  Tensors state_;
};

}  // namespace dreamweir::agents::dreamer
