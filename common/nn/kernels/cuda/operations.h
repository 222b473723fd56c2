// The fused operations on a GPU. Matrix products stay with LibTorch.
#pragma once

#include <utility>

#include "common/nn/distributions/two_hot.h"
#include "common/nn/kernels/dispatch.h"
#include "common/nn/layers/rssm_core.h"

namespace dreamweir::nn::gpu {

// Whether an operation on `input` should be one of these.
inline bool Handles(const Tensor& input) {
  const fused::Path path = fused::CurrentPath();
  return (input.is_cuda() ? path != fused::Path::kPlain : path == fused::Path::kGpuOnHost) &&
         (input.scalar_type() == torch::kFloat32 || input.scalar_type() == torch::kBFloat16);
}

// Layer::Activate, for a hidden layer.
Tensor Activate(const Layer& layer, const Tensor& projected);

// The state after `deter`, from the product of the `gates` layer.
Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter);

// As the methods of Categoricals.
Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform);
std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform);

Tensor MeanOfTwoHot(const Tensor& logits, const Tensor& bins);
Tensor LossOfTwoHot(const Tensor& logits, const Tensor& bins,
                    const std::vector<TwoHot::Target>& targets);

// A copy of `core` for one loop, in which each layer must be used exactly `steps` times on `batch`
// rows. Its weights are rounded once, and the gradient of each is one product after the loop: less
// traffic than one for each step, and no running sum in bfloat16.
RssmCore ForLoop(RssmCore core, int64_t steps, int64_t batch);

}  // namespace dreamweir::nn::gpu
