#pragma once

#include "common/nn/core/parameters.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::nn {

// Adam, after clipping the norm of all gradients together, with a rate that may rise and fall
// linearly, and with decoupled weight decay.
class Adam {
 public:
  // An update, which is what the schedule counts, takes `steps_per_update` steps.
  Adam(const v1::AdamSpec& spec, const FlatParameters& parameters, int64_t steps_per_update = 1);

  // Moves the parameters. Returns the norm of the gradients before clipping; if that is not finite,
  // the parameters and the optimizer stay as they were.
  Tensor Step();

  // Without anneal_updates, the rate falls with this share of the run's budget, from 0 to 1.
  void SetBudgetSpent(double share);

  // The share of the learning rate that the schedule has left for the next step.
  Tensor Remaining() const;
  // The learning rate of the next step.
  Tensor Rate() const;

  const Tensor& steps() const { return steps_; }
  // Live views of all that a checkpoint needs.
  const Tensors& state() const { return state_; }

 private:
  Tensor StepOnCpu();

  v1::AdamSpec spec_;
  double decline_per_step_;
  Tensor values_, gradients_, momenta_, mean_squares_, steps_;
  Tensor budget_decline_;  // On the device, where a captured update can read it.
  Tensor decayed_;         // With weight decay: 1 for the elements that have it.
  Tensors state_;
};

}  // namespace dreamweir::nn
