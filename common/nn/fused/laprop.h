#pragma once

#include "common/nn/laprop.h"

namespace dreamweir::nn::fused {

// LaProp::Step in two passes over the flat buffers: one for the norms, one for all the rest.
Tensor StepLaProp(const LaPropSettings& settings, const std::vector<LaProp::Slot>& slots,
                  const Tensor& steps);

}  // namespace dreamweir::nn::fused
