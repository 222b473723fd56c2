#pragma once

#include <vector>

#include "common/nn/core/parameters.h"
#include "common/nn/kernels/elements.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::nn {
namespace gpu {
class LaPropKernels;
}

// LaProp with adaptive gradient clipping: each tensor's gradient is shrunk to a share of the
// tensor's norm, divided by its running root mean square, and only then given momentum.
class LaProp {
 public:
  // What belongs to one parameter.
  struct Slot {
    Tensor value, gradient, mean_square, momentum;
  };

  LaProp(const v1::LaPropSpec& spec, const FlatParameters& parameters);

  // Clips the gradients in place and moves the parameters. Returns the norm of all gradients before
  // clipping; if that is not finite, the parameters and the optimizer stay as they were.
  Tensor Step();

  // Live views of all that a checkpoint needs.
  const Tensors& state() const { return state_; }

 private:
  fused::LaPropSettings settings_;
  Tensor steps_;
  std::vector<Slot> slots_;
  Tensors state_;
  std::shared_ptr<const gpu::LaPropKernels> on_gpu_;
};

}  // namespace dreamweir::nn
