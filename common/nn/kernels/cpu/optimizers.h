#pragma once

#include "common/nn/optim/laprop.h"

namespace dreamweir::nn::fused {

// LaProp::Step in two passes over the flat buffers: one for the norms, one for all the rest.
Tensor StepLaProp(const LaPropSettings& settings, const std::vector<LaProp::Slot>& slots,
                  const Tensor& steps);

double Norm(const Tensor& tensor);

// The factors of one step of Adam.
struct AdamStep {
  float clip, momentum_rate, square_rate, root_correction, eps, size;
};

void StepAdam(AdamStep step, const LaProp::Slot& slot);

}  // namespace dreamweir::nn::fused
