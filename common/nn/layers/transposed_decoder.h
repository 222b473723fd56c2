#pragma once

#include <vector>

#include "common/nn/layers/encoder.h"

namespace dreamweir::nn {

// The way back through an encoder's strided or unpadded stages, by transposed convolutions. For
// four unpadded stages and 64x64 images, its kernels are PlaNet's: 5, 5, 6 and 6.
class TransposedDecoder {
 public:
  TransposedDecoder(const Scope& scope, int64_t in, const ObservationLayout& layout, double eps);

  // From [T, B, in] to a canvas that holds the largest image, [T, B, height, width, channels].
  Tensor operator()(const Tensor& features) const;

 private:
  struct Stage {
    Convolution convolution;
    Layer activation;
  };

  int64_t height_, width_;  // Of the grid that it starts from.
  int64_t padding_;
  Mlp to_grid_;
  Layer grid_activation_;
  std::vector<Stage> stages_;  // The last runs first.
};

}  // namespace dreamweir::nn
