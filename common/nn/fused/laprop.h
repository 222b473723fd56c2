#pragma once

#include "common/nn/laprop.h"

namespace dreamweir::nn::fused {

// LaProp::Step in two passes over the flat buffers: one for the norms, one for all the rest.
Tensor LaPropStep(const v1::LaPropSpec& spec, const std::vector<LaProp::Slot>& slots,
                  const Tensor& steps);

}  // namespace dreamweir::nn::fused
