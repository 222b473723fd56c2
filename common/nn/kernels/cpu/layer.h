// A whole Layer as one autograd node.
#pragma once

#include "common/nn/layers/layer.h"

namespace dreamweir::nn::fused {

// Layer::operator()
Tensor Apply(const Layer& layer, const Tensor& x, const Tensor& classes);

// Layer::Activate, for a hidden layer.
Tensor Activate(const Layer& layer, const Tensor& projected);

}  // namespace dreamweir::nn::fused
