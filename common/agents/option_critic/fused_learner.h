#pragma once

#include <vector>

#include "common/agents/model_free/fused_inputs.h"
#include "common/agents/option_critic/actor.h"
#include "common/nn/kernels/cpu/policy_pass.h"

namespace dreamweir::agents::option_critic {

// Makes the option-critic's update without autograd, if its networks are small MLPs on the CPU.
class FusedLearner {
 public:
  // The arguments must outlive it.
  FusedLearner(const v1::OptionCriticSpec& spec, const OptionActor& actor,
               const model_free::Critic& critic)
      : spec_(spec), actor_(actor), critic_(critic) {}

  bool Handles(const model_free::Experience& experience) const;

  // Takes one step of `optimizer`, and returns the metrics. The rewards of `recorded` must already
  // be less the deliberation cost.
  Tensors Learn(const model_free::Experience& experience, const model_free::Recorded& recorded,
                model_free::Optimizer& optimizer);

 private:
  struct Rows;
  struct Targets;
  struct Estimates;
  struct Means {
    float policy = 0, choice = 0, value = 0, termination = 0, entropy = 0, choice_entropy = 0;
  };

  // Holds what one thread works with.
  struct Passes {
    // Runs all four networks on the rows from `first` on.
    void Forward(const Rows& rows, int64_t first, int64_t count);
    // Returns the estimates of `row`, which is the block's i-th.
    Estimates Estimate(const Rows& rows, int64_t row, int64_t i) const;

    nn::fused::PolicyPass actions, choice;
    nn::fused::MlpPass termination, q;
    Means means;
  };

  // Adds the gradients and the losses of the rows from `first` on to those of `passes`.
  void AddGradients(const Rows& rows, const Targets& targets, int64_t first, int64_t count,
                    Passes& passes) const;
  // Returns the losses that all threads have summed, and forgets them.
  Tensors TakeLosses();

  const v1::OptionCriticSpec& spec_;
  const OptionActor& actor_;
  const model_free::Critic& critic_;
  std::vector<Passes> passes_;
};

}  // namespace dreamweir::agents::option_critic
