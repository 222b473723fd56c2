#pragma once

#include <map>
#include <vector>

#include "common/nn/kernels/cpu/images/winograd.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/pytorch_compat/image_engine.h"

namespace dreamweir::nn::fused {

// Implements ImageEngine for float32 on the CPU, without gradients. It packs each weight at its
// first use, and takes all memory from buffers that it keeps: a result's buffer is reused once no
// tensor refers to it. It is not thread-safe.
class FastImageEngine final : public ImageEngine {
 public:
  // Drops the packed weights. It must be called after the weights change.
  void ForgetWeights();
  int64_t buffer_bytes() const;

  int64_t GroupSize(int64_t pixels) const override;
  Tensor Convolve(const Conv& conv, Parts x) override;
  Tensor UpsampleConv(const Conv& conv, const Tensor& x) override;
  Tensor Stage(const GroupNorm& norm, const Conv& conv, Parts x, const Tensor& condition,
               const Tensor& residual) override;
  Tensor Attend(const SelfAttention& attention, const Tensor& x) override;

 private:
  // Returns an uninitialized tensor on the smallest free buffer that fits, or on a new one.
  Tensor Take(torch::IntArrayRef shape);
  // Returns the weight of a dense layer or a convolution as a cached [in, out] matrix.
  Matrix Packed(const Tensor& weight);
  // Returns x * weight + bias, plus `base` if that is defined.
  Tensor Project(const Tensor& weight, const Tensor& bias, Parts x, const Tensor& base = {});
  // Returns each image's scales and shifts for `norm`, as FoldInMoments() describes.
  Tensor Affine(const GroupNorm& norm, Parts x, const Tensor& condition);
  // Applies Pad() to `x`, `affine` and `factor`, then the 3x3 convolution, and adds any `residual`.
  Tensor PadAndConvolve(const Conv& conv, Parts x, Matrix affine, int64_t factor,
                        const Tensor& residual);

  std::vector<Tensor> buffers_;
  // Both caches are keyed by the address of the weight's data.
  std::map<const void*, Tensor> matrices_;
  std::map<const void*, Winograd> kernels_;
};

}  // namespace dreamweir::nn::fused
