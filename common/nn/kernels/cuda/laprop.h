#pragma once

#include <vector>

#include "common/nn/optim/laprop.h"

namespace dreamweir::nn::gpu {

// Implements LaProp::Step() in four kernel launches, however many tensors there are. `slots` must
// be views of flat buffers, in order.
class LaPropKernels {
 public:
  LaPropKernels(const fused::LaPropSettings& settings, const std::vector<LaProp::Slot>& slots);

  Tensor Step(const Tensor& steps) const;

 private:
  fused::LaPropSettings settings_;
  LaProp::Slot first_;
  Tensor pieces_;        // [pieces, 3]
  Tensor first_pieces_;  // Holds each tensor's first piece, and then the number of pieces.
};

}  // namespace dreamweir::nn::gpu
