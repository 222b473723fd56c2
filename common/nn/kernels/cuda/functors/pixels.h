// An encoder's input, and a decoder's last activation and its loss.
#pragma once

#include "common/nn/kernels/cuda/functors/operands.h"

namespace dreamweir::nn::gpu {

// Computes bytes / 255 + offset. An item is a pack.
struct ScaleBytes {
  DW_INLINE void operator()(int64_t item) const {
    const int64_t first = item * kPack;
    Pack pack;
    DW_FOR_EACH(j)
    pack[j] = first + j < count ? static_cast<float>(bytes[first + j]) / 255 + offset : 0;
    out.Store(0, first, count - first, pack);
  }

  const uint8_t* bytes;
  int64_t count;
  float offset;
  Rows out;
};

// Upsamples as a norm does, adds a bias and applies a sigmoid. An item is one value. If `incoming`
// is set, it reads `pixels` and writes the gradient of the logits to `corners` instead.
struct SigmoidPixels {
  DW_INLINE void operator()(int64_t item) const {
    const int64_t row = item / channels, i = item % channels;
    const int64_t at = FinePixel(row / 4, row % 4, coarse_width) * channels + i;
    if (incoming == nullptr) {
      pixels[at] = fused::Sigmoid(corners.At(row, i) + bias[i]);
    } else {
      corners.Set(row, i, incoming[at] * pixels[at] * (1 - pixels[at]));
    }
  }

  Rows corners;
  const float* bias;
  int64_t channels, coarse_width;
  float* pixels;
  const float* incoming = nullptr;
};

// Writes each row's summed squared error from bytes / 255 to `out`, or its gradient if `incoming`
// is set.
struct PixelError {
  template <typename Team>
  DW_INLINE void operator()(int64_t row, const Team& team) const {
    float sum = 0;
    DW_FOR_LANES(i, width) {
      const int64_t at = row * width + i;
      const float error = pixels[at] - static_cast<float>(bytes[at]) / 255;
      if (incoming != nullptr) out[at] = 2 * incoming[row] * error;
      sum += error * error;
    }
    if (incoming != nullptr) return;
    sum = team.Sum(sum);
    if (team.lane() == 0) out[row] = sum;
  }

  const float* pixels;
  const uint8_t* bytes;
  int64_t width;
  float* out;
  const float* incoming = nullptr;
};

}  // namespace dreamweir::nn::gpu
