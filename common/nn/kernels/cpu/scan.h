#pragma once

#include "common/nn/layers/rssm_core.h"

namespace dreamweir::nn::fused {

// Implements RssmCore::Observe() as one autograd node.
Posterior Observe(const RssmCore& core, const Latent& initial, const RssmInputs& inputs);

// Implements RssmCore::Advance(), working in place wherever it can.
void Advance(const RssmCore& core, const Latent& state, const Tensor& action, const Tensor& next);

}  // namespace dreamweir::nn::fused
