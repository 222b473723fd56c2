#pragma once

#include <functional>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::fused {

using TensorList = std::vector<Tensor>;

// Maps the contiguous gradients of the outputs to the gradients of the inputs. An undefined tensor
// in the result means no gradient.
using Backward = std::function<TensorList(const TensorList& output_gradients)>;

// Returns whether grad mode is on and any of `inputs` requires a gradient. Undefined tensors are
// ignored.
bool NeedsGradient(const TensorList& inputs);

// Returns `outputs`, which a kernel computed from `inputs` outside autograd, as the results of one
// autograd node. `backward` runs at most once: a second backward pass throws.
TensorList Record(const TensorList& inputs, const TensorList& outputs, Backward backward);

}  // namespace dreamweir::nn::fused
