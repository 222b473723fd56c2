// The agents of the Dreamer family share one set of components. A Recipe says which of them an
// agent uses.
#pragma once

#include <optional>

#include "common/agents/dreamer/networks/latents.h"
#include "common/nn/distributions/action_head.h"
#include "common/nn/layers/encoder.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::dreamer {

enum class Core {
  kBlockGru,   // The block-diagonal GRU of the current DreamerV3.
  kNormedGru,  // One product and a layer norm for all gates, as in DreamerV2 and 2023's DreamerV3.
  kGru,        // An ordinary GRU.
};

// Selects how imagined rewards are summed into returns. losses.cc has the formulas.
enum class Returns {
  kPredicted,    // The continuation head gives the discount, and so learns gamma too.
  kThresholded,  // The continuation head only says whether the episode goes on.
  kOwnStep,      // Like kPredicted, but a state's return includes the reward for arriving at it.
};

struct Recipe {
  // Returns `scope` with this recipe's activation and weight initialization.
  nn::Scope Style(const nn::Scope& scope) const { return scope.With(activation).With(fan); }

  // Networks.
  nn::Activation activation = nn::Activation::kRmsNormSilu;
  nn::Fan fan = nn::Fan::kIn;
  double norm_eps = 0;
  int64_t width = 0;
  bool normalizes_observations = false;
  v1::DreamerLayers layers;  // With 0 continuation layers, there is no continuation head.
  nn::EncoderOptions encoder{};
  int image_bits = 8;
  Core core = Core::kBlockGru;
  int64_t deter = 0, core_width = 0, blocks = 1;
  bool learned_start = false;  // If false, an episode starts from a state of zeros.
  Latents latents;
  // Counts the two-hot bins of the reward and value heads. With 0, those heads and the observations
  // are unit Gaussians.
  int64_t bins = 0;
  bool bins_in_symlog = false;

  // The world model's loss.
  // If true, replay stores RSSM states. If false, each sequence starts as an episode does.
  bool stores_states = false;
  v1::DreamerLossScales scales;
  double free_nats = 0;
  bool clips_mean_kl = false;  // If true, free nats apply to the batch's mean KL, not each step's.
  bool harmony = false;
  // If set, this takes the place of the reconstruction loss.
  std::optional<v1::BarlowSpec> barlow;

  // The policy is a planner, or else an actor and a critic that learn in imagination.
  std::optional<v1::PlannerSpec> planner;
  std::optional<v1::ExplorationSpec> exploration;
  nn::ActionHead::Style policy{};
  Returns returns = Returns::kPredicted;
  int64_t horizon = 0;
  double discount = 1, lambda = 0, entropy_scale = 0;
  // This share of the actor's gradient is REINFORCE. The rest comes through the dynamics.
  double reinforce = 1;
  v1::ReturnNormalizerSpec normalizer;  // Returns::kOwnStep does not use it.
  // The slow critic is a copy that moves towards the critic by `rate`, every `interval` updates.
  // With Returns::kOwnStep, it is the target network that returns bootstrap from. Otherwise the
  // critic is regularized towards it, with weight `scale`.
  struct Slow {
    double rate = 0;
    int interval = 0;  // With 0, there is no slow critic.
    double scale = 0;
  } slow;

  // If `laprop` is set, it optimizes everything. Otherwise the model, the actor and the critic each
  // have an Adam.
  std::optional<v1::LaPropSpec> laprop;
  v1::DreamerOptimizers adams;
};

// Returns the recipe of the experiment's agent, which must be PlaNet or a Dreamer.
Recipe RecipeOf(const v1::ExperimentSpec& spec, const Spaces& spaces);

}  // namespace dreamweir::agents::dreamer
