// Writes the next state of one GRU block to `next`. A row of `gates` holds the reset gate, the
// candidate and the update gate, before `bias` is added.
#pragma once

#include "common/nn/kernels/cpu/matrix.h"

namespace dreamweir::nn::fused {

void GruUpdate(Matrix gates, const float* bias, Matrix previous, Matrix next);

// Computes the backward pass of GruUpdate(). `state_gradient` comes in as the gradient of `next`,
// and is overwritten with that of `previous`.
void GruUpdateBackward(Matrix gates, const float* bias, Matrix previous, Matrix state_gradient,
                       Matrix gates_gradient);

// Returns the next state, computed as one autograd node.
torch::Tensor GruUpdate(const torch::Tensor& gates, const torch::Tensor& bias,
                        const torch::Tensor& previous);

}  // namespace dreamweir::nn::fused
