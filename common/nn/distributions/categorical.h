// Vectors of independent categorical variables. Logits are [..., variables * classes].
#pragma once

#include <cstdint>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// Encodes class indices, [..., variables], as one-hot vectors, [..., variables * count].
Tensor OneHot(const Tensor& classes, int64_t count, torch::ScalarType type = torch::kFloat32);

struct Categoricals {
  int64_t size() const { return variables * classes; }

  // Returns the softmax, mixed with a share `unimix` of the uniform distribution, as
  // [..., variables, classes].
  Tensor Probabilities(const Tensor& logits) const;

  // Samples by inverse CDF from `uniform`, [..., variables]. Returns uint8 class indices of that
  // shape.
  Tensor Sample(const Tensor& logits, const Tensor& uniform) const;

  // Returns the classes of Sample(), and their one-hot vectors with straight-through gradients.
  std::pair<Tensor, Tensor> SampleStraightThrough(const Tensor& logits,
                                                  const Tensor& uniform) const;

  int64_t variables = 0;
  int64_t classes = 0;
  double unimix = 0;
};

// Returns KL(p || q) for probabilities [..., variables, classes], summed over the variables.
Tensor KlDivergence(const Tensor& p, const Tensor& q);

}  // namespace dreamweir::nn
