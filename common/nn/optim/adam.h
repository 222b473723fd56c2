#pragma once

#include "common/nn/core/parameters.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::nn {

// Implements Adam with gradient clipping by global norm, linear warm-up and annealing of the
// learning rate, and decoupled weight decay.
class Adam {
 public:
  // The annealing schedule counts updates, each of which calls Step() `steps_per_update` times.
  Adam(const v1::AdamSpec& spec, const FlatParameters& parameters, int64_t steps_per_update = 1);

  // Updates the parameters, and returns the gradient norm before clipping. If that norm is not
  // finite, neither the parameters nor the optimizer's state change.
  Tensor Step();

  // Sets the share of the run's budget that is spent, from 0 to 1. The learning rate anneals with
  // it, unless the spec has anneal_updates.
  void SetBudgetSpent(double share);

  // Returns the factor by which annealing scales the next step's learning rate.
  Tensor Remaining() const;
  // Returns the learning rate of the next step, including warm-up and annealing.
  Tensor Rate() const;

  const Tensor& steps() const { return steps_; }
  // Returns the tensors that a checkpoint must save, as views of the live state.
  const Tensors& state() const { return state_; }

 private:
  Tensor StepOnCpu();

  v1::AdamSpec spec_;
  double decline_per_step_;
  Tensor values_, gradients_, momenta_, mean_squares_, steps_;
  Tensor budget_decline_;  // This is a tensor on the device, so that a captured update can read it.
  Tensor decayed_;         // Holds 1 where weight decay applies. It is undefined without decay.
  Tensors state_;
};

}  // namespace dreamweir::nn
