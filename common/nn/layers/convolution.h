// Convolutions on images shaped [count, height, width, channels].
#pragma once

#include <cstdint>

#include "common/nn/core/parameters.h"

namespace dreamweir::nn {

// It has no bias: the Layer::Norm that follows adds one.
class Convolution {
 public:
  Convolution(const Scope& scope, int64_t in, int64_t out, int64_t kernel);
  // One whose Transposed goes from `from` channels to `to`, with initial weights to suit that.
  static Convolution ToTranspose(const Scope& scope, int64_t from, int64_t to, int64_t kernel);

  // The convolution, padded to keep the size, then the maximum of each 2x2 window.
  Tensor ConvMaxPool(const Tensor& images) const;

  // Each pixel repeated 2x2, then the convolution.
  Tensor UpsampleConv(const Tensor& images) const;

  Tensor Strided(const Tensor& images, int64_t padding, int64_t stride = 2) const;
  // With a stride of 2.
  Tensor Transposed(const Tensor& images, int64_t padding) const;

 private:
  Convolution(const Scope& scope, Tensor weight);

  Tensor weight_;           // [out, kernel, kernel, in]
  torch::ScalarType type_;  // Of the operands and the result.
};

}  // namespace dreamweir::nn
