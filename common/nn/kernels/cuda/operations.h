// The fused operations on a GPU. Matrix products stay with LibTorch.
#pragma once

#include <utility>

#include "common/nn/distributions/two_hot.h"
#include "common/nn/kernels/dispatch.h"
#include "common/nn/layers/rssm_core.h"

namespace dreamweir::nn::gpu {

// Returns whether an operation on `input` should use these kernels.
inline bool Handles(const Tensor& input) {
  const fused::Path path = fused::CurrentPath();
  return (input.is_cuda() ? path != fused::Path::kPlain : path == fused::Path::kGpuOnHost) &&
         (input.scalar_type() == torch::kFloat32 || input.scalar_type() == torch::kBFloat16);
}

// Implements Layer::Activate() for a hidden layer with RMS norm and SiLU.
Tensor Activate(const Layer& layer, const Tensor& projected);

// Implements nn::GruUpdate(). `projected` is the product of the `gates` layer, without its bias.
Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter);

// These implement the methods of Categoricals that have the same names.
Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform);
std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform);

// These implement TwoHot::Mean() and TwoHot::Loss(), on values in the space of `bins`. The loss
// throws unless it has one or two targets.
Tensor MeanOfTwoHot(const Tensor& logits, const Tensor& bins);
Tensor LossOfTwoHot(const Tensor& logits, const Tensor& bins,
                    const std::vector<TwoHot::Target>& targets);

}  // namespace dreamweir::nn::gpu
