#pragma once

#include <vector>

#include "common/nn/layers/encoder.h"

namespace dreamweir::nn {

// Mirrors an encoder's strided or unpadded stages with transposed convolutions. For four unpadded
// stages and 64x64 images, its kernel sizes are PlaNet's: 5, 5, 6 and 6.
class TransposedDecoder {
 public:
  TransposedDecoder(const Scope& scope, int64_t in, const ObservationLayout& layout, double eps);

  // Decodes [T, B, in] to [T, B, height, width, channels], large enough to hold the largest image.
  Tensor operator()(const Tensor& features) const;

 private:
  struct Stage {
    Convolution convolution;
    Layer activation;
  };

  int64_t height_, width_;  // The first transposed convolution reads a grid of this size.
  int64_t padding_;
  Mlp to_grid_;
  Layer grid_activation_;
  std::vector<Stage> stages_;  // They run from last to first.
};

}  // namespace dreamweir::nn
