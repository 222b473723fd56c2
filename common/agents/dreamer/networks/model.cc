#include "common/agents/dreamer/networks/model.h"

namespace dreamweir::agents::dreamer {
namespace {

int64_t FeatureSize(const Recipe& recipe) { return recipe.deter + recipe.latents.size(); }

nn::Mlp Head(const nn::Scope& scope, const Recipe& recipe, int layers, int64_t out, double gain) {
  if (layers == 0) return {};
  return nn::Mlp::WithOutput(recipe.Style(scope), FeatureSize(recipe), recipe.width, layers,
                             recipe.norm_eps, out, gain);
}

// Two-hot heads start out predicting 0.
nn::Mlp ScalarHead(const nn::Scope& scope, const Recipe& recipe, int layers) {
  return recipe.bins > 0 ? Head(scope, recipe, layers, recipe.bins, 0)
                         : Head(scope, recipe, layers, 1, 1);
}

bool EncodesMask(const Spaces& spaces) {
  return spaces.has_action_mask && !spaces.observations.contains(column::kActionMask);
}

Spaces EncodedSpaces(Spaces spaces) {
  if (!EncodesMask(spaces)) return spaces;
  spaces.observations[column::kActionMask] = {DType::kUint8, {CountChoices(spaces)}};
  spaces.discrete[column::kActionMask] = {};
  return spaces;
}

}  // namespace

Actor::Actor(const nn::Scope& scope, const Recipe& recipe, const nn::ActionCodec& actions)
    : trunk(nn::Mlp::Hidden(recipe.Style(scope), FeatureSize(recipe), recipe.width,
                            recipe.layers.actor(), recipe.norm_eps)),
      head(recipe.Style(scope) / "output", recipe.width, actions, 1, recipe.policy) {}

ActingModel::ActingModel(const nn::Scope& scope, const Recipe& recipe, const Spaces& spaces)
    : recipe(recipe),
      encodes_mask(EncodesMask(spaces)),
      actions(spaces, scope.device()),
      encoder(recipe.Style(scope) / "encoder", recipe.encoder, EncodedSpaces(spaces),
              spaces.encoder.get()),
      rssm((recipe.core == Core::kBlockGru ? MakeBlockRssm : MakeDenseRssm)(
          recipe.Style(scope) / "rssm", recipe, encoder.size(), actions.width())),
      actor(recipe.planner ? nullptr : std::make_unique<Actor>(scope / "actor", recipe, actions)),
      scalars(recipe, torch::dtype(torch::kFloat32).device(scope.device())) {
  for (const auto& [name, type] : spaces.observations) {
    if (IsByteImage(type)) image_columns.push_back(column::Observation(name));
  }
  normalizer = {spaces, recipe.normalizes_observations, scope.device(), buffers};
  if (recipe.planner) MakeOutcomeHeads(scope);
}

void ActingModel::MakeOutcomeHeads(const nn::Scope& scope) {
  reward = ScalarHead(scope / "reward", recipe, recipe.layers.reward());
  continuation = Head(scope / "continuation", recipe, recipe.layers.continuation(), 1, 1);
}

Tensors ActingModel::Perceive(const Tensors& rows) const {
  Tensors seen = normalizer(QuantizeImages(rows));
  if (encodes_mask) seen[column::Observation(column::kActionMask)] = rows.at(column::kActionMask);
  return seen;
}

Tensor ActingModel::Encode(Tensors rows, const Tensors& perceived, Tensors* losses) const {
  if (!encoder.is_users()) return encoder(perceived);
  rows.insert(perceived.begin(), perceived.end());  // This adds only the mask.
  return encoder(rows, losses);
}

Tensors ActingModel::QuantizeImages(Tensors rows) const {
  const int step = 256 >> recipe.image_bits;
  if (step == 1) return rows;
  for (const std::string& name : image_columns)
    rows.at(name) = rows.at(name).bitwise_and(256 - step).add_(step / 2);
  return rows;
}

Tensor ActingModel::Continuation(const nn::Latent& state) const {
  if (continuation.layers.empty())
    return torch::full_like(state.deter.select(-1, 0), recipe.discount);
  return continuation(state.deter, state.sample).squeeze(-1).sigmoid();
}

Model::Model(ActingModel acting, const nn::Scope& scope, const nn::Scope& slow_scope,
             const Spaces& spaces)
    : ActingModel(std::move(acting)),
      critic(ScalarHead(scope / "critic", recipe, recipe.layers.critic())) {
  if (!recipe.barlow || recipe.barlow->probe())
    decoder.emplace(recipe.Style(scope) / "decoder", recipe, spaces);
  if (recipe.barlow) {
    const int64_t features = FeatureSize(recipe);
    projector = {.weight = (recipe.Style(scope) / "projector")
                               .Random("weight", {features, encoder.size()}, features),
                 .bfloat16 = scope.bfloat16()};
  }
  if (!recipe.planner) MakeOutcomeHeads(scope);
  if (spaces.has_action_mask && !recipe.planner)
    action_mask = Head(scope / "action_mask", recipe, /*layers=*/1, CountChoices(spaces), 1);
  if (recipe.slow.interval > 0)
    slow_critic = ScalarHead(slow_scope / "critic", recipe, recipe.layers.critic());
  if (!recipe.harmony) return;
  for (const char* term : {"reconstruction", "reward", "kl"})
    harmony[term] = (scope / "harmony").Constant(term, 1, 0);
}

Tensor Model::PredictLegal(const nn::Latent& state) const {
  if (action_mask.layers.empty()) return {};
  const torch::NoGradGuard no_grad;
  return actions.Widen(action_mask(state.deter, state.sample) > 0);
}

Tensors ToStored(const nn::Latent& state) {
  // One bad update must not spoil the sequences that later start from its states.
  return {{"deter", state.deter.detach().nan_to_num().to(torch::kFloat16)},
          {"classes", state.sample}};
}

nn::Latent FromStored(const Tensors& stored) {
  return {stored.at("deter").to(torch::kFloat32), stored.at("classes")};
}

}  // namespace dreamweir::agents::dreamer
