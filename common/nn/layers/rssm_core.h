// The part of a recurrent state-space model (RSSM) that must run step by step.
#pragma once

#include <vector>

#include "common/nn/distributions/categorical.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// Holds the deterministic and the stochastic state of an RSSM, with any leading axes.
struct Latent {
  Tensor deter;   // [..., deter]
  Tensor sample;  // Holds uint8 classes, [..., variables], or floats that layers read directly.
  // Imagination on a GPU also keeps `deter` and the one-hot sample side by side, in the dtype of
  // the products, so that no layer has to convert or join them.
  Tensor features{};
};

// Holds the inputs of an RSSM along a sequence. Each is [T, B, ...].
struct RssmInputs {
  Tensor action;       // Holds the embedding of the action that led to this step.
  Tensor observation;  // The projected observation is added to the first posterior layer's product.
  Tensor keep;     // This [T, B] mask is 0 where an episode starts and the state is zeroed, else 1.
  Tensor uniform;  // Holds the noise for sampling the posterior.
};

// Holds the posterior after each step. Each tensor is [T, B, ...].
struct Posterior {
  Latent latent;
  Tensor logits;
  // Holds the sample as floats with gradients. Classes are one-hot and straight-through.
  Tensor stoch;
};

// Returns the GRU state that follows `deter`. `projected` is the product of the `gates` layer,
// without its bias. For each block, it holds the reset gate, the candidate and the update gate.
Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter);

// Combines a block-diagonal GRU with the posterior network, whose sample feeds back into the GRU.
struct RssmCore {
  // Returns the posterior at each step of a sequence. `initial` is the state before the first step,
  // and gets no gradient.
  Posterior Observe(const Latent& initial, const RssmInputs& inputs) const;

  // Returns the next deterministic state, given the current one, its stochastic sample `one_hot`
  // and an embedded action.
  Tensor Step(const Tensor& deter, const Tensor& one_hot, const Tensor& action) const;
  // Does what Step() does from class indices, without gradient, and writes the result to
  // `next.deter`. If the states have features, it also writes it there.
  void Advance(const Latent& state, const Tensor& action, const Latent& next) const;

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
