// The networks of a Recipe. Each head reads the deterministic state concatenated with the
// stochastic state's vector.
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

// Holds the networks that acting needs. A network that the recipe lacks is null, or has no layers.
struct ActingModel {
  ActingModel(const nn::Scope& scope, const Recipe& recipe, const Spaces& spaces);

  // Returns `rows` with their observations as the model sees them: quantized and normalized.
  Tensors Perceive(const Tensors& rows) const;
  // Returns the encoder's output. A user's encoder reads `rows` as they are, and may give `losses`.
  Tensor Encode(Tensors rows, const Tensors& perceived, Tensors* losses = nullptr) const;
  Tensors QuantizeImages(Tensors rows) const;
  // These return the predicted reward and continuation on arriving at `state`. Without a
  // continuation head, the continuation is the recipe's discount.
  Tensor Reward(const nn::Latent& state) const {
    return scalars.Mean(reward(state.deter, state.sample));
  }
  Tensor Continuation(const nn::Latent& state) const;

  Recipe recipe;
  std::vector<std::string> image_columns;
  // The encoder also reads the action mask, unless an observation has its name. The state could
  // not otherwise predict a mask that the observations do not determine.
  bool encodes_mask;
  Tensors buffers;  // Holds the normalizer's statistics, which are part of the weights.
  rl::ObservationNormalizer normalizer;
  nn::ActionCodec actions;
  nn::Encoder encoder;
  std::unique_ptr<const Rssm> rssm;
  std::unique_ptr<const Actor> actor;
  Scalars scalars;
  // Only a planner needs these heads to act. For other recipes, Model creates them.
  nn::Mlp reward, continuation;

 protected:
  void MakeOutcomeHeads(const nn::Scope& scope);
};

// Adds the networks that only training needs.
struct Model : ActingModel {
  // The slow critic's parameters go to `slow_scope`, under the same names as the critic's.
  Model(ActingModel acting, const nn::Scope& scope, const nn::Scope& slow_scope,
        const Spaces& spaces);

  // Returns what ActionCodec::Legal() would for the predicted action mask of `state`.
  Tensor PredictLegal(const nn::Latent& state) const;

  std::optional<Decoder> decoder;  // With a Barlow Twins loss, it is only a probe, or absent.
  nn::Layer projector;             // That loss compares its output with the encoder's.
  nn::Mlp action_mask;  // It gives a logit for each choice, if the environment has a mask.
  nn::Mlp critic, slow_critic;
  Tensors harmony;  // Holds HarmonyDream's learned s for each loss term, by name: see Harmonize().
};

// These convert a state to and from the compact form that replay stores.
Tensors ToStored(const nn::Latent& state);
nn::Latent FromStored(const Tensors& stored);

}  // namespace dreamweir::agents::dreamer
