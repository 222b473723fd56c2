#pragma once

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

// The largest of each 2x2 pixels of [N, H, W, C], with even sides. For the way back it keeps one
// byte for each result, where LibTorch keeps 8 and the whole input.
Tensor MaxPool(const Tensor& images);

}  // namespace dreamweir::nn::fused
