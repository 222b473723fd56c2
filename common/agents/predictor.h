#pragma once

#include "common/nn/core/noise.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// What an agent with a world model believes, for evaluation. States are its Policy's.
class Predictor {
 public:
  // Each [count, ...].
  struct Belief {
    // By name, as floats: images in [0, 1], and vectors flat, in the environment's units.
    Tensors observations;
    Tensor reward;  // On arriving there.
    Tensor latent;
  };

  virtual ~Predictor() = default;

  // Of the observation that the policy has just acted on.
  virtual Belief Decode(const Tensors& state) const = 0;
  // The state after `actions`, which are columns, without seeing what they lead to.
  virtual Tensors Imagine(const Tensors& state, const Tensors& actions,
                          const nn::Noise& noise) const = 0;

  // Live views, named as the trainer's.
  virtual const Tensors& weights() const = 0;
};

}  // namespace dreamweir::agents
