#pragma once

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

// Applies 2x2 max pooling to [N, H, W, C], and throws unless H and W are even. For the backward
// pass it keeps one byte for each result, where LibTorch keeps 8 and the whole input.
Tensor MaxPool(const Tensor& images);

}  // namespace dreamweir::nn::fused
