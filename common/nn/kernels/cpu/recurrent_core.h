// A RecurrentCore's whole loop as one autograd node.
#pragma once

#include "common/nn/layers/recurrent_core.h"

namespace dreamweir::nn::fused {

// Implements RecurrentCore::operator(). `projected` is x W + b, and `weight` is the recurrent
// matrix U.
Tensor ScanRecurrentCore(Cell cell, const Tensor& projected, const Layer& recurrent,
                         const Tensor& is_first, const Tensor& state);

}  // namespace dreamweir::nn::fused
