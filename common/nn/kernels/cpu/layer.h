// A whole Layer as one autograd node.
#pragma once

#include "common/nn/layers/layer.h"

namespace dreamweir::nn::fused {

// Implements Layer::operator(). `classes` is undefined, or holds uint8 class indices.
Tensor Apply(const Layer& layer, const Tensor& x, const Tensor& classes);

// Implements Layer::Activate() for a hidden layer with RMS norm and SiLU.
Tensor Activate(const Layer& layer, const Tensor& projected);

}  // namespace dreamweir::nn::fused
