// 3x3 convolutions by Winograd's F(4x4, 3x3): 36 products for each 16 results, in place of 144.
#pragma once

#include <cstdint>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

// Views images that have a border of zeros. The border is one pixel wide, and wider where a side is
// not a multiple of 4. Channels are padded with zeros to a multiple of 16. It does not own the
// memory.
struct PaddedImages {
  static int64_t Depth(int64_t channels) { return (channels + 15) / 16 * 16; }
  static int64_t Side(int64_t pixels) { return (pixels + 3) / 4 * 4 + 2; }

  int64_t elements() const { return count * Side(height) * Side(width) * Depth(channels); }
  // Returns a pixel's first channel. The top and left borders are at coordinate -1.
  [[gnu::always_inline]] float* At(int64_t image, int64_t y, int64_t x) const {
    return data + ((image * Side(height) + y + 1) * Side(width) + x + 1) * Depth(channels);
  }

  float* data;
  int64_t count, height, width, channels;
};

// Holds a convolution kernel, transformed and laid out for the Path that is current at
// construction.
class Winograd {
 public:
  // `weight` is [out, in, 3, 3].
  Winograd(const Tensor& weight, const Tensor& bias);

  // Returns how many floats of scratch memory Convolve() needs.
  int64_t scratch_size() const;

  // Writes the convolution plus `residual`, which may be null, to `out`. Both are
  // [count, height, width, output channels].
  void Convolve(const PaddedImages& images, const float* residual, float* out,
                float* scratch) const;

 private:
  int64_t out_;
  Tensor weights_;  // [36, panels, in, columns of a panel]
  Tensor bias_;
};

}  // namespace dreamweir::nn::fused
