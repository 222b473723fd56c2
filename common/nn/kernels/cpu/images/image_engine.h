#pragma once

#include <map>
#include <vector>

#include "common/nn/kernels/cpu/images/winograd.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/pytorch_compat/image_engine.h"

namespace dreamweir::nn::fused {

// An ImageEngine for float32 on the CPU, without gradients. It packs each weight at its first use,
// and takes all memory from buffers that it keeps: a result is free again once nobody holds it.
class FastImageEngine final : public ImageEngine {
 public:
  // After the weights have changed.
  void ForgetWeights();
  int64_t buffer_bytes() const;

  int64_t GroupSize(int64_t pixels) const override;
  Tensor Convolve(const Conv& conv, Parts x) override;
  Tensor UpsampleConv(const Conv& conv, const Tensor& x) override;
  Tensor Stage(const GroupNorm& norm, const Conv& conv, Parts x, const Tensor& condition,
               const Tensor& residual) override;
  Tensor Attend(const SelfAttention& attention, const Tensor& x) override;

 private:
  Tensor Take(torch::IntArrayRef shape);
  // [in, out], from a dense layer's or a convolution's.
  Matrix Packed(const Tensor& weight);
  // Adds x weight + bias to `base`, if that is defined.
  Tensor Project(const Tensor& weight, const Tensor& bias, Parts x, const Tensor& base = {});
  // See FoldInMoments.
  Tensor Affine(const GroupNorm& norm, Parts x, const Tensor& condition);
  // A 3x3 convolution of what Pad makes of its arguments.
  Tensor PadAndConvolve(const Conv& conv, Parts x, Matrix affine, int64_t factor,
                        const Tensor& residual);

  std::vector<Tensor> buffers_;
  // By the weight's memory.
  std::map<const void*, Tensor> matrices_;
  std::map<const void*, Winograd> kernels_;
};

}  // namespace dreamweir::nn::fused
