#pragma once

#include <functional>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

using TensorList = std::vector<Tensor>;

// From the contiguous gradients of the outputs to those of the inputs; undefined stands for none.
using Backward = std::function<TensorList(const TensorList& output_gradients)>;

// Whether anything computed from `inputs` now would need a gradient. Undefined ones are ignored.
bool NeedsGradient(const TensorList& inputs);

// Returns `outputs`, which were computed by hand from `inputs`, as the results of one autograd
// node. `backward` runs at most once.
TensorList Record(const TensorList& inputs, const TensorList& outputs, Backward backward);

}  // namespace dreamweir::nn::fused
