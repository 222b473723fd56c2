// Rollouts of the actor inside the world model, one from each state of `starts`, [T, B, ...].
#pragma once

#include "common/agents/dreamer/networks/model.h"
#include "common/agents/dreamer/training/losses.h"

namespace dreamweir::agents::dreamer {

// Returns rollouts without gradients through the dynamics, for an actor that learns by REINFORCE
// alone.
Imagined Imagine(const Model& model, const nn::Latent& starts, const nn::Noise& noise);

// Returns rollouts with gradients through the dynamics. `frozen` must be the same model, built from
// Scope::Frozen().
Imagined ImagineWithGradients(const Model& model, const Model& frozen, const nn::Latent& starts,
                              const nn::Noise& noise);

}  // namespace dreamweir::agents::dreamer
