// The losses that make a world model's state describe the observations.
#pragma once

#include "common/agents/dreamer/training/world_model.h"

namespace dreamweir::agents::dreamer {

class Representation {
 public:
  struct Inputs {
    Tensor deter, stoch;  // These are the posterior's, [T, B, ...].
    const Tensors& rows;  // These are as the model perceives them.
    Tensor loss_mask;     // It is undefined if all rows count.
  };

  virtual ~Representation() = default;

  // Adds its losses to `observed`, which has the tokens and the features. All ranks must call it.
  virtual void AddLosses(const Model& model, const Inputs& inputs, nn::Collective& ranks,
                         Observed& observed) const = 0;
};

const Representation& RepresentationOf(const Recipe& recipe);

// Returns Σ (1 - Cᵢᵢ)² + redundancy Σ Cᵢⱼ² over i ≠ j, where C correlates the columns of
// `projected` with those of `targets`. Both are [rows, width], and only the rows whose `mask`,
// [rows, 1], is 1 count. C spans all ranks' rows, and the mean of the ranks' gradients is its
// gradient.
Tensor BarlowTwinsLoss(const Tensor& projected, const Tensor& targets, const Tensor& mask,
                       double redundancy, nn::Collective& ranks);

}  // namespace dreamweir::agents::dreamer
