#include "common/agents/dreamer/recipe.h"

#include <algorithm>

namespace dreamweir::agents::dreamer {
namespace {

bool HasContinuousAction(const Spaces& spaces) {
  return std::ranges::any_of(spaces.actions,
                             [](const auto& named) { return named.second.continuous(); });
}

// Gradients through the dynamics serve continuous actions better, and REINFORCE discrete ones.
double ReinforceFor(const Spaces& spaces) { return HasContinuousAction(spaces) ? 0 : 1; }

// At the quick recipe's learning rate, a discrete policy would collapse before the model knows the
// task, so it gets a larger entropy bonus. The same bonus would hold a continuous action at its
// widest, since one step of it changes so little.
double EntropyScaleFor(const v1::DreamerV3Spec& spec, const Spaces& spaces) {
  if (spec.has_entropy_scale()) return spec.entropy_scale();
  return spec.recipe() == "quick" && !HasContinuousAction(spaces) ? 0.01 : 3e-4;
}

Recipe DreamerV3(const v1::DreamerV3Spec& spec, const Spaces& spaces) {
  const int64_t vector_width = spec.has_vector_width() ? spec.vector_width() : spec.width();
  Recipe recipe{
      .fan = spec.fan() == "average" ? nn::Fan::kAverage : nn::Fan::kIn,
      .norm_eps = spec.norm_eps(),
      .width = spec.width(),
      .normalizes_observations = spec.normalize_observations(),
      .layers = spec.layers(),
      .encoder = {.widths = std::vector<int64_t>(spec.layers().encoder(), vector_width),
                  .kernel = spec.conv_kernel(),
                  .eps = spec.norm_eps(),
                  .image_network = spec.dense_boards() && !HasPictures(spaces)
                                       ? nn::ImageNetwork::kDense
                                       : nn::ImageNetwork::kStages,
                  .categorical = spec.categorical_observations()},
      .deter = spec.deter(),
      .core_width = spec.width(),
      .blocks = spec.blocks(),
      .latents = {{spec.latents(), spec.classes(), spec.unimix()}},
      .bins = spec.bins(),
      .stores_states = true,
      .scales = spec.loss_scales(),
      .free_nats = spec.free_nats(),
      .harmony = spec.harmony(),
      .policy = {.gain = spec.actor_gain()},
      .horizon = spec.imagination_horizon(),
      .discount = 1 - 1 / spec.discount_horizon(),
      .lambda = spec.lambda(),
      .entropy_scale = EntropyScaleFor(spec, spaces),
      .normalizer = spec.return_normalizer(),
      .slow = {.rate = spec.slow_critic_rate(), .interval = 1, .scale = spec.slow_critic_scale()},
      .laprop = spec.optimizer()};
  if (spec.representation() == "barlow") recipe.barlow = spec.barlow();
  for (const int64_t multiplier : spec.conv_multipliers())
    recipe.encoder.depths.push_back(multiplier * spec.conv_depth());
  return recipe;
}

Recipe DreamerV3Of2023(const v1::DreamerV3Spec& spec, const Spaces& spaces) {
  Recipe recipe = DreamerV3(spec, spaces);
  recipe.activation = nn::Activation::kLayerNormSilu;
  recipe.encoder.halving = nn::Halving::kStrided;
  recipe.core = Core::kNormedGru;
  recipe.learned_start = true;
  recipe.bins_in_symlog = true;
  recipe.stores_states = false;
  recipe.policy.unimix = spec.unimix();
  recipe.returns = Returns::kThresholded;
  recipe.reinforce = ReinforceFor(spaces);
  recipe.laprop.reset();
  recipe.adams = spec.optimizers();
  return recipe;
}

// Returns a recipe with Gaussian latents, and neither an actor nor a planner yet.
Recipe LatentModel(const v1::LatentModelSpec& spec) {
  Recipe recipe{.activation = nn::Activation::kElu,
                .norm_eps = 1e-5,
                .width = spec.width(),
                .encoder = nn::DoublingStages(spec.conv_depth(), spec.conv_stages()),
                .image_bits = spec.image_bits(),
                .core = Core::kGru,
                .deter = spec.deter(),
                .core_width = spec.deter(),
                .latents = {{.variables = spec.latents()}},
                .free_nats = spec.free_nats(),
                .returns = Returns::kOwnStep};
  recipe.encoder.widths.assign(spec.layers(), spec.width());
  recipe.layers.set_recurrent(1);
  recipe.layers.set_prior(1);
  recipe.layers.set_posterior(1);
  recipe.layers.set_decoder(spec.layers());
  recipe.layers.set_reward(spec.layers());
  recipe.layers.set_continuation(spec.continuation() ? spec.layers() : 0);
  recipe.scales.set_reconstruction(spec.reconstruction_scale());
  recipe.scales.set_reward(spec.reward_scale());
  recipe.scales.set_continuation(spec.continuation_scale());
  // The two halves together have the gradient of the plain KL.
  recipe.scales.set_dynamics(spec.kl_scale());
  recipe.scales.set_representation(spec.kl_scale());
  *recipe.adams.mutable_model() = spec.optimizer();
  return recipe;
}

Recipe WithBehaviour(Recipe recipe, const v1::BehaviourSpec& spec) {
  recipe.clips_mean_kl = true;
  recipe.layers.set_actor(spec.layers());
  recipe.layers.set_critic(spec.layers());
  recipe.scales.set_actor(1);
  recipe.scales.set_critic(1);
  recipe.horizon = spec.imagination_horizon();
  recipe.discount = spec.discount();
  recipe.lambda = spec.lambda();
  recipe.entropy_scale = spec.entropy_scale();
  *recipe.adams.mutable_actor() = spec.actor_optimizer();
  *recipe.adams.mutable_critic() = spec.critic_optimizer();
  return recipe;
}

Recipe DreamerV2(const v1::DreamerV2Spec& spec, const Spaces& spaces) {
  Recipe recipe = WithBehaviour(LatentModel(spec.model()), spec.behaviour());
  recipe.core = Core::kNormedGru;
  recipe.latents.shape.classes = spec.classes();
  const double kl_scale = spec.harmony() ? 1 : spec.model().kl_scale();
  recipe.scales.set_dynamics(kl_scale * spec.kl_balance());
  recipe.scales.set_representation(kl_scale * (1 - spec.kl_balance()));
  recipe.harmony = spec.harmony();
  recipe.policy.bounding = nn::Bounding::kTruncated;
  recipe.reinforce = spec.has_reinforce() ? spec.reinforce() : ReinforceFor(spaces);
  recipe.slow = {.rate = 1, .interval = spec.target_interval()};
  return recipe;
}

Recipe DreamerV1(const v1::DreamerV1Spec& spec) {
  Recipe recipe = WithBehaviour(LatentModel(spec.model()), spec.behaviour());
  recipe.exploration = spec.exploration();
  recipe.policy.bounding = nn::Bounding::kSquashed;
  recipe.reinforce = 0;
  return recipe;
}

Recipe Planet(const v1::PlanetSpec& spec) {
  Recipe recipe = LatentModel(spec.model());
  recipe.activation = nn::Activation::kRelu;
  recipe.planner = spec.planner();
  recipe.exploration = spec.exploration();
  return recipe;
}

}  // namespace

Recipe RecipeOf(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const v1::AgentSpec& agent = spec.agent();
  if (agent.has_planet()) return Planet(agent.planet());
  if (agent.has_dreamer_v1()) return DreamerV1(agent.dreamer_v1());
  if (agent.has_dreamer_v2()) return DreamerV2(agent.dreamer_v2(), spaces);
  return agent.dreamer_v3().recipe() == "2023" ? DreamerV3Of2023(agent.dreamer_v3(), spaces)
                                               : DreamerV3(agent.dreamer_v3(), spaces);
}

}  // namespace dreamweir::agents::dreamer
