#pragma once

#include "common/nn/optim/laprop.h"

namespace dreamweir::nn::fused {

// Implements LaProp::Step() in two passes over the flat buffers: one for the norms, and one for the
// update.
Tensor StepLaProp(const LaPropSettings& settings, const std::vector<LaProp::Slot>& slots,
                  const Tensor& steps);

double Norm(const Tensor& tensor);

// Holds the factors of one Adam step. `clip` scales the gradient, and `size` is the learning rate
// with bias correction.
struct AdamStep {
  float clip, momentum_rate, square_rate, root_correction, eps, size;
};

void StepAdam(AdamStep step, const LaProp::Slot& slot);

}  // namespace dreamweir::nn::fused
