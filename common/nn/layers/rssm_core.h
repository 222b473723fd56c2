// The part of a recurrent state-space model that must run step by step.
#pragma once

#include <vector>

#include "common/nn/distributions/categorical.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// A state of the model. Leading axes are up to the caller.
struct Latent {
  Tensor deter;   // [..., deter]
  Tensor sample;  // [..., variables]: classes, as bytes. Or floats, as layers read them.
};

// What the model saw, [T, B, ...].
struct RssmInputs {
  Tensor action;       // Embedded: the one that led to this step.
  Tensor observation;  // Projected: added to the first posterior layer's product.
  Tensor keep;         // [T, B]. 0 where an episode starts and the state is zeroed, else 1.
  Tensor uniform;      // Noise for the samples.
};

// What it believes after each step, [T, B, ...].
struct Posterior {
  Latent latent;
  Tensor logits;
  Tensor stoch;  // The sample as floats, with gradients: for classes, one-hot and straight-through.
};

// The state of a GRU after `deter`, from the product of its `gates`, whose bias is still to be
// added. For each block, that has the reset gate, the candidate and the update gate.
Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter);

// A block GRU, and the posterior that feeds a sample back into it.
struct RssmCore {
  // The posteriors of a sequence that follows `initial`, which gets no gradient.
  Posterior Observe(const Latent& initial, const RssmInputs& inputs) const;

  // The recurrent state after one with the latents `one_hot`, and an embedded action.
  Tensor Step(const Tensor& deter, const Tensor& one_hot, const Tensor& action) const;
  // The same from classes, written to `next`. No gradient.
  void Advance(const Latent& state, const Tensor& action, const Tensor& next) const;

  Layer embed_deter;
  Layer embed_stoch;
  // Each block reads its own slice of the state, and all three embeddings. The two products are
  // added before mix_deter's norm.
  Layer mix_embeddings;
  Layer mix_deter;
  Mlp deeper;
  Layer gates;
  Mlp posterior;
  Categoricals stoch;
};

}  // namespace dreamweir::nn
