#pragma once

#include <c10/util/ArrayRef.h>

#include <cstdint>

#include "common/nn/pytorch_compat/modules.h"

namespace dreamweir::nn {

// Runs layers on images shaped [count, height, width, channels]. This base class does so with plain
// LibTorch operations, on any device and with gradients.
class ImageEngine {
 public:
  // Lists tensors that are treated as one input, concatenated along their channels.
  using Parts = c10::ArrayRef<Tensor>;

  virtual ~ImageEngine() = default;

  // Returns how many images of this size are best run through a whole network together.
  virtual int64_t GroupSize(int64_t /*pixels*/) const { return INT32_MAX; }

  virtual Tensor Convolve(const Conv& conv, Parts x);
  // Upsamples `x` by 2 with nearest neighbours, then applies `conv`.
  virtual Tensor UpsampleConv(const Conv& conv, const Tensor& x);
  // Returns conv(SiLU(norm(x))) + residual. `residual` may be undefined. Only an adaptive norm
  // needs `condition`, [count, width].
  virtual Tensor Stage(const GroupNorm& norm, const Conv& conv, Parts x, const Tensor& condition,
                       const Tensor& residual);
  virtual Tensor Attend(const SelfAttention& attention, const Tensor& x);

  // Applies `norm`, and then SiLU if `has_silu`. The arithmetic is in float32. With `bfloat16`, the
  // result may be rounded.
  static Tensor Normalize(const GroupNorm& norm, const Tensor& x, const Tensor& condition,
                          bool has_silu = false, bool bfloat16 = false);
};

}  // namespace dreamweir::nn
