// Convolutions on images shaped [count, height, width, channels].
#pragma once

#include <cstdint>

#include "common/nn/layers/layer.h"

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
  // Returns norm.Activate(ConvMaxPool(images)), which on a GPU is one pass after the convolution.
  Tensor ConvMaxPool(const Tensor& images, const Layer& norm) const;

  // Upsamples by 2 with nearest neighbours, then convolves with padding that keeps the size.
  Tensor UpsampleConv(const Tensor& images) const;
  // Returns norm.Activate(UpsampleConv(images)), likewise.
  Tensor UpsampleConv(const Tensor& images, const Layer& norm) const;
  // Returns sigmoid(UpsampleConv(images) + bias), likewise.
  Tensor UpsampleToPixels(const Tensor& images, const Tensor& bias) const;

  Tensor Strided(const Tensor& images, int64_t padding, int64_t stride = 2) const;
  // Applies the transposed convolution with a stride of 2.
  Tensor Transposed(const Tensor& images, int64_t padding) const;

 private:
  Convolution(const Scope& scope, Tensor weight);

  // Returns UpsampleConv() with the four corners of each pixel of `images` along the channels.
  Tensor ConvolveCorners(const Tensor& images) const;

  Tensor weight_;           // [out, kernel, kernel, in]
  torch::ScalarType type_;  // The operands and the result have this dtype.
  Tensor meets_;            // It is 1 where a corner's tap reads a pixel: [corner, pixel, tap].
};

}  // namespace dreamweir::nn
