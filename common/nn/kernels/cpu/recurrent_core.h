// A RecurrentCore's whole loop as one autograd node.
#pragma once

#include "common/nn/layers/recurrent_core.h"

namespace dreamweir::nn::fused {

// RecurrentCore::operator(), from `projected` = x W + b. `weight` is U.
Tensor ScanRecurrentCore(Cell cell, const Tensor& projected, const Tensor& weight,
                         const Tensor& is_first, const Tensor& state);

}  // namespace dreamweir::nn::fused
