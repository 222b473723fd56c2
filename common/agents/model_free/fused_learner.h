#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/agents/model_free/fused_inputs.h"
#include "common/nn/kernels/cpu/policy_pass.h"

namespace dreamweir::agents::model_free {

// Computes the losses and gradients of an ActorCritic without autograd, if that is two small MLPs
// on the CPU. Each block of rows goes forwards and backwards while it is in the cache.
class FusedLearner {
 public:
  // Describes the loss. Its tensors are [T, B].
  struct Objective {
    Tensor trained, advantages, returns;
    double value_scale, entropy_scale;
    // With these, the policy's loss is PPO's surrogate. Without, it is the plain policy gradient's.
    Tensor log_probability;
    float clip = 0;
  };

  // Holds one step's metrics, as Loss would weight them.
  struct Means {
    // Returns the metrics that all actor-critics have.
    Tensors Metrics(const Objective& objective) const;

    float policy = 0, value = 0, entropy = 0, returns = 0;
    float kl = 0, clipped_share = 0;  // These mean something only with the surrogate.
  };

  // `model` must outlive it.
  explicit FusedLearner(const ActorCritic& model) : model_(model) {}

  // Returns nullopt if the model, or the process's kernel path, needs autograd.
  std::optional<FusedInputs> Read(const Experience& experience, const Recorded& recorded);

  // These return [T + 1, B] and [T, B].
  Tensor Values(const FusedInputs& in);
  Tensor LogProbability(const FusedInputs& in);

  // Takes one step of `optimizer` on the mean loss of the trained ones among `rows`, on all ranks.
  Means Step(const FusedInputs& in, const Objective& objective, std::span<const int64_t> rows,
             Optimizer& optimizer);

 private:
  // Holds what one thread works with.
  struct Passes {
    nn::fused::PolicyPass policy;
    nn::fused::MlpPass value;
    std::optional<Means> means;  // It is set while the passes hold gradients.
  };

  const ActorCritic& model_;
  std::vector<Passes> passes_;
};

}  // namespace dreamweir::agents::model_free
