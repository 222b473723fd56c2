// Several categorical variables side by side. Logits are [..., variables * classes].
#pragma once

#include <cstdint>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// [..., variables] to [..., variables * count].
Tensor OneHot(const Tensor& classes, int64_t count, torch::ScalarType type = torch::kFloat32);

struct Categoricals {
  int64_t size() const { return variables * classes; }

  // The softmax, mixed with the uniform distribution: [..., variables, classes].
  Tensor Probabilities(const Tensor& logits) const;

  // The classes, as bytes, at which the cumulative probabilities pass `uniform` [..., variables].
  Tensor Sample(const Tensor& logits, const Tensor& uniform) const;

  // Those, and their one-hot vectors with the gradient of the probabilities.
  std::pair<Tensor, Tensor> SampleStraightThrough(const Tensor& logits,
                                                  const Tensor& uniform) const;

  int64_t variables = 0;
  int64_t classes = 0;
  double unimix = 0;
};

// KL(p || q) of probabilities [..., variables, classes], summed over the variables.
Tensor KlDivergence(const Tensor& p, const Tensor& q);

}  // namespace dreamweir::nn
