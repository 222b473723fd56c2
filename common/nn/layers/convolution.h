// Convolutions on images shaped [count, height, width, channels].
#pragma once

#include <cstdint>

#include "common/nn/core/parameters.h"

namespace dreamweir::nn {

// A Convolution has no bias, because the Layer::Norm() that follows it adds one.
class Convolution {
 public:
  Convolution(const Scope& scope, int64_t in, int64_t out, int64_t kernel);
  // Creates a convolution whose Transposed() maps `from` channels to `to`, with initial weights
  // scaled for that use.
  static Convolution ToTranspose(const Scope& scope, int64_t from, int64_t to, int64_t kernel);

  // Convolves with padding that keeps the size, then applies 2x2 max pooling.
  Tensor ConvMaxPool(const Tensor& images) const;

  // Upsamples by 2 with nearest neighbours, then convolves with padding that keeps the size.
  Tensor UpsampleConv(const Tensor& images) const;

  Tensor Strided(const Tensor& images, int64_t padding, int64_t stride = 2) const;
  // Applies the transposed convolution with a stride of 2.
  Tensor Transposed(const Tensor& images, int64_t padding) const;

 private:
  Convolution(const Scope& scope, Tensor weight);

  Tensor weight_;           // [out, kernel, kernel, in]
  torch::ScalarType type_;  // The operands and the result have this dtype.
};

}  // namespace dreamweir::nn
