// The Dreamer family is one set of parts. A recipe says which of them an agent has.
#pragma once

#include <optional>

#include "common/agents/dreamer/networks/latents.h"
#include "common/nn/distributions/action_head.h"
#include "common/nn/layers/encoder.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::dreamer {

enum class Core {
  kBlockGru,   // Today's DreamerV3.
  kNormedGru,  // One product and a layer norm for all gates: DreamerV2, and DreamerV3 of 2023.
  kGru,        // The ordinary one.
};

// How imagined steps add up. losses.cc has the formulas.
enum class Returns {
  kPredicted,    // Discounted by the continuation head, which learns the discount too.
  kThresholded,  // The head only says whether the episode goes on.
  kOwnStep,      // As the first, but a state's return includes the reward of arriving at it.
};

struct Recipe {
  // `scope`, set to make this recipe's layers.
  nn::Scope Style(const nn::Scope& scope) const { return scope.With(activation).With(fan); }

  // Networks.
  nn::Activation activation = nn::Activation::kRmsNormSilu;
  nn::Fan fan = nn::Fan::kIn;
  double norm_eps = 0;
  int64_t width = 0;
  bool normalizes_observations = false;
  v1::DreamerLayers layers;  // With none for the continuation, there is no such head.
  nn::EncoderOptions encoder{};
  int image_bits = 8;
  Core core = Core::kBlockGru;
  int64_t deter = 0, core_width = 0, blocks = 1;
  bool learned_start = false;  // Else an episode starts from zeros.
  Latents latents;
  // Of the reward and the value. With none, they and the observations are unit Gaussians.
  int64_t bins = 0;
  bool bins_in_symlog = false;

  // The world model's loss.
  bool stores_states = false;  // In replay. Else each sequence starts as an episode does.
  v1::DreamerLossScales scales;
  double free_nats = 0;
  bool clips_mean_kl = false;  // Else that of each step.
  bool harmony = false;

  // Behaviour: a planner, or else an actor and a critic that learn in imagination.
  std::optional<v1::PlannerSpec> planner;
  std::optional<v1::ExplorationSpec> exploration;
  nn::ActionHead::Style policy{};
  Returns returns = Returns::kPredicted;
  int64_t horizon = 0;
  double discount = 1, lambda = 0, entropy_scale = 0;
  double reinforce = 1;  // The rest of the actor's gradient comes through the dynamics.
  v1::ReturnNormalizerSpec normalizer;  // Not with kOwnStep.
  // A copy of the critic follows it by `rate`, every `interval` updates. With kOwnStep, returns
  // bootstrap from that; else the critic is pulled towards it, by `scale`.
  struct Slow {
    double rate = 0;
    int interval = 0;  // With 0, there is no copy.
    double scale = 0;
  } slow;

  // LaProp for everything, or else an Adam for each of the model, the actor and the critic.
  std::optional<v1::LaPropSpec> laprop;
  v1::DreamerOptimizers adams;
};

// That of the experiment's agent, which must be of the family.
Recipe RecipeOf(const v1::ExperimentSpec& spec, const Spaces& spaces);

}  // namespace dreamweir::agents::dreamer
