// Convolutions on images shaped [count, height, width, channels].
#pragma once

#include <cstdint>

#include "common/nn/parameters.h"

namespace dreamweir::nn {

// Keeps the size, by padding with zeros. It has no bias: the Layer::Norm that follows adds one.
class Convolution {
 public:
  Convolution(const Scope& scope, int64_t in, int64_t out, int64_t kernel);

  // The convolution, then the maximum of each 2x2 window.
  Tensor ThenShrink(const Tensor& images) const;

  // Each pixel repeated 2x2, then the convolution.
  Tensor AfterEnlarging(const Tensor& images) const;

 private:
  Tensor weight_;           // [out, kernel, kernel, in]
  torch::ScalarType type_;  // Of the operands and the result.
};

}  // namespace dreamweir::nn
