// Rollouts of the actor inside the world model, one from each of `starts`, [T, B, ...].
#pragma once

#include "common/agents/dreamer/networks/model.h"
#include "common/agents/dreamer/training/losses.h"

namespace dreamweir::agents::dreamer {

// For REINFORCE alone.
Imagined Imagine(const Model& model, const nn::Latent& starts, const nn::Noise& noise);

// With gradients through the dynamics. `frozen` is the same model, from a frozen scope.
Imagined ImagineWithGradients(const Model& model, const Model& frozen, const nn::Latent& starts,
                              const nn::Noise& noise);

}  // namespace dreamweir::agents::dreamer
