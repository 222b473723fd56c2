// The gates of one block of a GRU. A row of `gates` is reset, candidate and update, before `bias`.
#pragma once

#include "common/nn/kernels/cpu/matrix.h"

namespace dreamweir::nn::fused {

void GruUpdate(Matrix gates, const float* bias, Matrix previous, Matrix next);

// Overwrites `state_gradient`, which is that of `next`, with that of `previous`.
void GruUpdateBackward(Matrix gates, const float* bias, Matrix previous, Matrix state_gradient,
                       Matrix gates_gradient);

// One step, as an autograd node.
torch::Tensor GruUpdate(const torch::Tensor& gates, const torch::Tensor& bias,
                        const torch::Tensor& previous);

}  // namespace dreamweir::nn::fused
