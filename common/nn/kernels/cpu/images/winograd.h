// 3x3 convolutions by Winograd's F(4x4, 3x3): 36 products for each 16 results, in place of 144.
#pragma once

#include <cstdint>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

// Images with a border of zeros, one pixel wide and wider where their sides are no multiples of 4,
// and with zeros for channels up to a multiple of 16. Someone else owns the memory.
struct PaddedImages {
  static int64_t Depth(int64_t channels) { return (channels + 15) / 16 * 16; }
  static int64_t Side(int64_t pixels) { return (pixels + 3) / 4 * 4 + 2; }

  int64_t elements() const { return count * Side(height) * Side(width) * Depth(channels); }
  // The border is at -1.
  [[gnu::always_inline]] float* At(int64_t image, int64_t y, int64_t x) const {
    return data + ((image * Side(height) + y + 1) * Side(width) + x + 1) * Depth(channels);
  }

  float* data;
  int64_t count, height, width, channels;
};

// A kernel, transformed and laid out for the current path.
class Winograd {
 public:
  // `weight` is [out, in, 3, 3].
  Winograd(const Tensor& weight, const Tensor& bias);

  // The floats that Convolve needs for itself.
  int64_t scratch_size() const;

  // Writes the result plus `residual`, which may be null. Both are [count, height, width, out].
  void Convolve(const PaddedImages& images, const float* residual, float* out,
                float* scratch) const;

 private:
  int64_t out_;
  Tensor weights_;  // [36, panels, in, columns of a panel]
  Tensor bias_;
};

}  // namespace dreamweir::nn::fused
