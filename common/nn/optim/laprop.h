#pragma once

#include <vector>

#include "common/nn/core/parameters.h"
#include "common/nn/kernels/elements.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::nn {
namespace gpu {
class LaPropKernels;
}

// Implements LaProp with adaptive gradient clipping (AGC). Each tensor's gradient is clipped to a
// share of that tensor's norm, divided by its running root mean square, and only then given
// momentum.
class LaProp {
 public:
  // Holds one parameter with its gradient and its optimizer state.
  struct Slot {
    Tensor value, gradient, mean_square, momentum;
  };

  LaProp(const v1::LaPropSpec& spec, const FlatParameters& parameters);

  // Clips the gradients in place and updates the parameters. Returns the global gradient norm
  // before clipping. If that norm is not finite, neither the parameters nor the optimizer's state
  // change.
  Tensor Step();

  // Returns the tensors that a checkpoint must save, as views of the live state.
  const Tensors& state() const { return state_; }

 private:
  fused::LaPropSettings settings_;
  Tensor steps_;
  std::vector<Slot> slots_;
  Tensors state_;
  std::shared_ptr<const gpu::LaPropKernels> on_gpu_;
};

}  // namespace dreamweir::nn
