// The block GRU's steps on a GPU.
#pragma once

#include "common/nn/layers/rssm_core.h"

namespace dreamweir::nn::gpu {

// Implements RssmCore::Observe() as one autograd node. Each step of the backward pass computes only
// the state's gradient, and each parameter's gradient takes one pass afterwards.
Posterior Observe(const RssmCore& core, const Latent& initial, const RssmInputs& inputs);

// Implements RssmCore::Advance() for states that have `features`.
void Advance(const RssmCore& core, const Latent& state, const Tensor& action, const Latent& next);

}  // namespace dreamweir::nn::gpu
