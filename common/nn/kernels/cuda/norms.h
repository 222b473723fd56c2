// The norms on a GPU.
#pragma once

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cuda/kernels.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn::gpu {

// These take a hidden layer with RMS norm and SiLU. The first implements Layer::Activate().
Tensor Activate(const Layer& layer, const Tensor& projected);
// Applies 2x2 max pooling to `images`, [count, height, width, channels] with even sides, first.
Tensor PoolAndActivate(const Layer& layer, const Tensor& images);
// `corners` is [count, height, width, 4 * channels], and the result is twice as high and as wide.
Tensor UpsampleAndActivate(const Layer& layer, const Tensor& corners);

// Describes that layer's norm on the rows of `projected`, for a scan's own launches.
NormRows NormOf(const Layer& layer, const Tensor& projected);
// Launches `kernel` after giving it sums, and returns the gradients of the bias and of the scale.
fused::TensorList LaunchWithSums(NormBackward kernel, const Layer& layer);

// Returns norm(x) * gain + shift in the dtype `type`, after SiLU if `has_silu`. `x` is
// [count, height, width, channels], and the other two are [count, channels].
Tensor GroupNorm(const Tensor& x, int64_t groups, double eps, const Tensor& gain,
                 const Tensor& shift, bool has_silu, torch::ScalarType type);

}  // namespace dreamweir::nn::gpu
