// The networks of a recipe. The heads read the recurrent state followed by the latents' vector.
#pragma once

#include <memory>

#include "common/agents/dreamer/networks/decoder.h"
#include "common/agents/dreamer/networks/rssm.h"
#include "common/agents/dreamer/networks/scalars.h"
#include "common/agents/weight_seed.h"
#include "common/rl/normalizer.h"

namespace dreamweir::agents::dreamer {

struct Actor {
  Actor(const nn::Scope& scope, const Recipe& recipe, const nn::ActionCodec& actions);

  nn::ActionDistribution operator()(const nn::Latent& state) const {
    return head(trunk(state.deter, state.sample));
  }

  nn::Mlp trunk;
  nn::ActionHead head;
};

// Those that acting needs. A network that the recipe lacks is null, or has no layers.
struct ActingModel {
  ActingModel(const nn::Scope& scope, const Recipe& recipe, const Spaces& spaces);

  // The rows with their observations as the model sees them.
  Tensors Perceive(const Tensors& rows) const { return normalizer(QuantizeImages(rows)); }
  Tensors QuantizeImages(Tensors rows) const;
  // What it predicts for arriving at a state.
  Tensor Reward(const nn::Latent& state) const {
    return scalars.Mean(reward(state.deter, state.sample));
  }
  Tensor Continuation(const nn::Latent& state) const;

  Recipe recipe;
  std::vector<std::string> image_columns;
  Tensors buffers;  // The normalizer's, which belong to the weights.
  rl::ObservationNormalizer normalizer;
  nn::ActionCodec actions;
  nn::Encoder encoder;
  std::unique_ptr<const Rssm> rssm;
  std::unique_ptr<const Actor> actor;
  Scalars scalars;
  nn::Mlp reward, continuation;  // Only a planner acts by them, so else Model makes them.

 protected:
  void MakeOutcomeHeads(const nn::Scope& scope);
};

struct Model : ActingModel {
  // The slow critic's parameters go to `slow_scope`, under the same names as the critic's.
  Model(ActingModel acting, const nn::Scope& scope, const nn::Scope& slow_scope,
        const Spaces& spaces);

  Decoder decoder;
  nn::Mlp critic, slow_critic;
  Tensors harmony;  // By the term that it weighs.
};

// The compact form in which replay keeps a state, and back.
Tensors ToStored(const nn::Latent& state);
nn::Latent FromStored(const Tensors& stored);

}  // namespace dreamweir::agents::dreamer
