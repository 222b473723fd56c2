// Says when the GPU's kernels apply, and has those of its fused operations that are one launch.
#pragma once

#include <utility>

#include "common/nn/distributions/two_hot.h"
#include "common/nn/kernels/dispatch.h"
#include "common/nn/layers/rssm_core.h"

namespace dreamweir::nn::gpu {

// Returns whether operations on `device` should use these kernels.
inline bool HandlesDevice(torch::Device device) {
  const fused::Path path = fused::CurrentPath();
  return device.is_cuda() ? path != fused::Path::kPlain : path == fused::Path::kGpuOnHost;
}

// Does the same for an operation on `input`, whose dtype they must also take.
inline bool Handles(const Tensor& input) {
  return HandlesDevice(input.device()) &&
         (input.scalar_type() == torch::kFloat32 || input.scalar_type() == torch::kBFloat16);
}

// Implements nn::GruUpdate(). `projected` is the product of the `gates` layer, without its bias.
Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter);

// These implement the methods of Categoricals that have the same names.
Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform);
std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform);
// Writes a sample's classes to `classes`, and their one-hot vectors to the rows of `one_hot`.
void SampleInto(const Categoricals& shape, const Tensor& logits, const Tensor& uniform,
                const Tensor& classes, const Tensor& one_hot);

// Returns bytes / 255 + offset, in the dtype `type`.
Tensor ScaledBytes(const Tensor& bytes, float offset, torch::ScalarType type);
// Returns sigmoid(x + bias) in float32, where x is `corners` as UpsampleAndActivate() arranges
// them.
Tensor UpsampleToPixels(const Tensor& corners, const Tensor& bias);
// Returns the sum of (pixels - bytes / 255)² over the last axis.
Tensor SquaredPixelError(const Tensor& pixels, const Tensor& bytes);

// These implement TwoHot::Mean() and TwoHot::Loss(), on values in the space of `bins`. The loss
// throws unless it has one or two targets.
Tensor MeanOfTwoHot(const Tensor& logits, const Tensor& bins);
Tensor LossOfTwoHot(const Tensor& logits, const Tensor& bins,
                    const std::vector<TwoHot::Target>& targets);

}  // namespace dreamweir::nn::gpu
