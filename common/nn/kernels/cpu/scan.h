#pragma once

#include "common/nn/layers/rssm_core.h"

namespace dreamweir::nn::fused {

// RssmCore::Observe as one autograd node.
Posterior Observe(const RssmCore& core, const Latent& initial, const RssmInputs& inputs);

// RssmCore::Advance, in place wherever it can be.
void Advance(const RssmCore& core, const Latent& state, const Tensor& action, const Tensor& next);

}  // namespace dreamweir::nn::fused
