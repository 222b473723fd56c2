#include "common/config/presets.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>

#include "common/config/schema/parts.h"
#include "common/config/stored/migration.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::config {
namespace {

const v1::NetworkSpec& NetworkOf(const v1::ExperimentSpec& spec) {
  return PartOf<v1::NetworkSpec>(spec);
}

bool HasRecipe(const v1::ExperimentSpec& spec, std::string_view recipe) {
  return spec.agent().dreamer_v3().recipe() == recipe;
}

// A small budget has time for more updates for each step.
void FitQuickRatio(v1::ExperimentSpec& spec) {
  if (spec.has_dream() || spec.replay().has_ratio() || spec.stop().env_steps() < 1) return;
  const double ratio = kQuickReplayedSteps / static_cast<double>(spec.stop().env_steps());
  spec.mutable_replay()->set_ratio(
      std::clamp(std::round(ratio), kLeastQuickRatio, kMostQuickRatio));
}

void ApplySize(v1::ExperimentSpec& spec) {
  const v1::DreamerV3Spec& agent = spec.agent().dreamer_v3();
  const std::string name =
      agent.has_size()
          ? agent.size()
          : SettingOf(*v1::DreamerV3Spec::descriptor()->FindFieldByName("size")).default_();
  const auto* size = std::ranges::find(kSizePresets, name, &SizePreset::name);
  if (size == std::end(kSizePresets)) return;  // Validation says so.
  FillUnset(absl::StrCat("agent.dreamer_v3={width: ", size->width, ", deter: ", size->deter,
                         ", classes: ", size->classes, ", conv_depth: ", size->conv_depth, "}"),
            spec);
  if (size->layers == 0) return;
  for (const char* network : {"encoder", "decoder", "reward", "continuation", "actor", "critic"})
    FillUnset(absl::StrCat("agent.dreamer_v3.layers.", network, "=", size->layers), spec);
}

}  // namespace

const std::vector<ConditionalPreset>& ConditionalPresets() {
  using Spec = const v1::ExperimentSpec&;
  static const std::vector<ConditionalPreset> presets = {
      {"`network.memory_size` is set",
       [](Spec spec) { return NetworkOf(spec).has_memory_size(); },
       {"agent.AGENT.network.memory=lstm"}},
      {"`network.conv_depths` or `network.conv_kernel` is set",
       [](Spec spec) {
         return NetworkOf(spec).has_conv_kernel() || !NetworkOf(spec).conv_depths().empty();
       },
       {"agent.AGENT.network.image_network=pooled"}},
      {"`network.image_network` is impala",
       [](Spec spec) { return NetworkOf(spec).image_network() == "impala"; },
       {"agent.AGENT.network.conv_depths=[16, 32, 32]"}},
      {"the network has a memory",
       [](Spec spec) {
         const v1::NetworkSpec& network = NetworkOf(spec);
         return network.has_memory() ? network.memory() != "none" : spec.agent().has_r2d2();
       },
       {"agent.AGENT.network={layers: 1, head_layers: 1, activation: rms_silu}"}},
      {"PPO has a memory",
       [](Spec spec) {
         const v1::NetworkSpec& network = spec.agent().ppo().network();
         return network.has_memory() && network.memory() != "none";
       },
       {"agent.ppo={epochs: 4, minibatches: 4}"}},
      {"DreamerV3's `recipe` is quick",
       [](Spec spec) { return HasRecipe(spec, "quick"); },
       {"agent.dreamer_v3={size: 1m, deter: 128, latents: 16, classes: 8, bins: 63}",
        "agent.dreamer_v3.layers={encoder: 2, decoder: 2, prior: 1, actor: 2, critic: 2}",
        "agent.dreamer_v3={conv_depth: 8, conv_multipliers: [1, 2, 2], conv_kernel: 3}",
        "agent.dreamer_v3={normalize_observations: true, dense_boards: true}",
        "agent.dreamer_v3={imagination_horizon: 10, discount_horizon: 100}",
        "agent.dreamer_v3.loss_scales.reconstruction=5",
        "agent.dreamer_v3.optimizer={learning_rate: 2e-3, warmup: 50}",
        "actors={envs: 4, chunk_length: 8}", "learners.sequence_length=16"}},
      {"DreamerV3's `recipe` is 2023, at a `size` of that year and without a `width`",
       [](Spec spec) {
         const v1::DreamerV3Spec& agent = spec.agent().dreamer_v3();
         const auto* size = std::ranges::find(kSizePresets, agent.size(), &SizePreset::name);
         return HasRecipe(spec, "2023") && !agent.has_width() &&
                (size == std::end(kSizePresets) || size->layers > 0);
       },
       {"agent.dreamer_v3={vector_width: 1024, layers: {encoder: 5, decoder: 5}}"}},
      {"DreamerV3's `recipe` is 2023",
       [](Spec spec) { return HasRecipe(spec, "2023"); },
       {kRecipe2023,
        "agent.dreamer_v3={categorical_observations: false, fan: average, actor_gain: 1}",
        "replay.online=false"}},
  };
  return presets;
}

void FillAgentLoop(std::string_view assignment, v1::ExperimentSpec& spec) {
  const bool dreamed =
      spec.has_dream() && (assignment.starts_with("actors") || assignment.starts_with("replay"));
  FillUnset(absl::StrCat(dreamed ? "dream." : "",
                         absl::StrReplaceAll(assignment, {{"AGENT", AgentField(spec)->name()}})),
            spec);
}

void ApplyPresets(v1::ExperimentSpec& spec) {
  const bool is_current = spec.settings_version() != kFirstSettingsVersion;
  if (!is_current) FillFirstVersion(spec);
  if (spec.has_dream() || spec.agent().has_diamond() || spec.agent().has_retrieval())
    FillUnset("env.images=bytes", spec);
  if (is_current && spec.dream().has_diffusion()) {
    FillUnset("dream.epsilon=0.01", spec);
    // A dataset's order says nothing of its worth.
    if (!spec.replay().has_preload()) FillUnset("replay.selector=newest_quarter", spec);
  }
  if (!HasAgent(spec)) return;
  const bool is_quick = HasRecipe(spec, "quick");  // Version 1 had no such recipe.
  for (const ConditionalPreset& preset : ConditionalPresets()) {
    if (!(is_current || is_quick) || !preset.holds(spec)) continue;
    for (const std::string_view assignment : preset.assignments) FillAgentLoop(assignment, spec);
  }
  if (is_quick) FitQuickRatio(spec);
  for (const auto& assignment : SettingOf(*AgentField(spec)).preset())
    FillAgentLoop(assignment, spec);
  if (spec.agent().has_dreamer_v3()) ApplySize(spec);
}

}  // namespace dreamweir::config
