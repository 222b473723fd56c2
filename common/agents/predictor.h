#pragma once

#include "common/nn/core/noise.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// Exposes an agent's world model for evaluation. It takes the states of the agent's Policy.
class Predictor {
 public:
  // Holds what the model decodes from a state. Each tensor is [count, ...].
  struct Belief {
    // These are floats, by name. Images are in [0, 1]; vectors are flat, in the environment's
    // units. A model without a decoder has none.
    Tensors observations;
    Tensor reward;  // This is the reward for arriving in the state.
    Tensor latent;
  };

  virtual ~Predictor() = default;

  // Reconstructs the observation that the policy has just acted on.
  virtual Belief Decode(const Tensors& state) const = 0;
  // Returns the state that the model predicts after the action columns `actions`, without seeing
  // the next observation.
  virtual Tensors Imagine(const Tensors& state, const Tensors& actions,
                          const nn::Noise& noise) const = 0;

  // Returns live views of the weights, under the same names as the trainer's.
  virtual const Tensors& weights() const = 0;
};

}  // namespace dreamweir::agents
