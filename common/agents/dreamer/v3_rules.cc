// DreamerV3's rules, with its recipes and sizes.
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/agents/rules.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/stored/migration.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::agents::dreamer::v3 {
namespace {

// One of DreamerV3's sizes. Today's are named for their rough number of parameters.
struct SizePreset {
  std::string_view name;
  int width, deter, classes, conv_depth;
  int layers = 0;  // Of the encoder, the decoder and each head; 0 leaves them their defaults.
};

constexpr SizePreset kSizePresets[] = {
    {"1m", 64, 512, 4, 4},         {"12m", 256, 2048, 16, 16},  {"25m", 384, 3072, 24, 24},
    {"50m", 512, 4096, 32, 32},    {"100m", 768, 6144, 48, 48}, {"200m", 1024, 8192, 64, 64},
    {"400m", 1536, 12288, 96, 96}, {"xs", 256, 256, 32, 24, 1}, {"s", 512, 512, 32, 32, 2},
    {"m", 640, 1024, 32, 48, 3},   {"l", 768, 2048, 32, 64, 4}, {"xl", 1024, 4096, 32, 96, 5}};

// What the 2023 recipe has had in every version of the settings.
constexpr std::string_view kRecipe2023 =
    "agent.dreamer_v3={size: s, blocks: 1, conv_multipliers: [1, 2, 4, 8], conv_kernel: 4, "
    "norm_eps: 1e-3, layers: {prior: 1}, loss_scales: {dynamics: 0.5, replay_critic: 0}, "
    "optimizers: {}}";

// The quick recipe's replay.ratio is this many steps over stop.env_steps, within these bounds.
constexpr double kQuickReplayedSteps = 1.6e6;
constexpr double kLeastQuickRatio = 16;
constexpr double kMostQuickRatio = 64;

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
          : config::SettingOf(*v1::DreamerV3Spec::descriptor()->FindFieldByName("size")).default_();
  const auto* size = std::ranges::find(kSizePresets, name, &SizePreset::name);
  if (size == std::end(kSizePresets)) return;  // Validation says so.
  config::FillUnset(
      absl::StrCat("agent.dreamer_v3={width: ", size->width, ", deter: ", size->deter,
                   ", classes: ", size->classes, ", conv_depth: ", size->conv_depth, "}"),
      spec);
  if (size->layers == 0) return;
  for (const char* network : {"encoder", "decoder", "reward", "continuation", "actor", "critic"})
    config::FillUnset(absl::StrCat("agent.dreamer_v3.layers.", network, "=", size->layers), spec);
}

// A setting of the other recipe would do nothing.
absl::Status CheckRecipe(const v1::DreamerV3Spec& agent) {
  if (agent.recipe() != "2023") {
    if (agent.has_optimizers())
      return InvalidArgument("agent.dreamer_v3.optimizers is for recipe 2023; use optimizer");
    if (agent.conv_kernel() % 2 == 1) return absl::OkStatus();
    return InvalidArgument("agent.dreamer_v3.conv_kernel must be odd, not ", agent.conv_kernel());
  }
  if (agent.representation() != "decoder")
    return InvalidArgument("agent.dreamer_v3.representation must be decoder in recipe 2023");
  v1::LaPropSpec untouched;
  config::ApplyDefaults(untouched);
  if (!google::protobuf::util::MessageDifferencer::Equals(agent.optimizer(), untouched)) {
    return InvalidArgument("agent.dreamer_v3.optimizer is not used by recipe 2023; unset it, and ",
                           "set optimizers.model, optimizers.actor and optimizers.critic");
  }
  if (agent.blocks() != 1)
    return InvalidArgument("agent.dreamer_v3.blocks must be 1 in recipe 2023, not ",
                           agent.blocks());
  if (agent.conv_kernel() == 4) return absl::OkStatus();
  return InvalidArgument("agent.dreamer_v3.conv_kernel must be 4 in recipe 2023, not ",
                         agent.conv_kernel());
}

class DreamerV3Rules final : public config::AgentRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override {
    const v1::DreamerV3Spec& agent = spec.agent().dreamer_v3();
    DW_RETURN_IF_ERROR(CheckRecipe(agent));
    if (agent.barlow().probe() && agent.representation() != "barlow")
      return InvalidArgument("agent.dreamer_v3.barlow.probe needs representation=barlow");
    if (agent.deter() % agent.blocks() != 0) {
      return InvalidArgument("agent.dreamer_v3.deter must be a multiple of blocks (",
                             agent.blocks(), "), not ", agent.deter());
    }
    if (agent.conv_multipliers_size() > 8) {
      return InvalidArgument("agent.dreamer_v3.conv_multipliers must have at most 8 stages");
    }
    const v1::ReturnNormalizerSpec& normalizer = agent.return_normalizer();
    if (normalizer.low_percentile() >= normalizer.high_percentile()) {
      return InvalidArgument("agent.dreamer_v3.return_normalizer.low_percentile must be below ",
                             "high_percentile (", normalizer.high_percentile(), "), not ",
                             normalizer.low_percentile());
    }
    return absl::OkStatus();
  }

  absl::Status CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const override {
    const v1::DreamerV3Spec& dreamer = spec.agent().dreamer_v3();
    if (dreamer.dense_boards() ? HasPictures(spaces) : HasImages(spaces)) {
      const int multiplier = *dreamer.conv_multipliers().rbegin();
      if (dreamer.conv_depth() * multiplier % dreamer.blocks() != 0) {
        return InvalidArgument("agent.dreamer_v3.conv_depth (", dreamer.conv_depth(),
                               ") times the last of conv_multipliers (", multiplier,
                               ") must be a multiple of blocks (", dreamer.blocks(), ")");
      }
    }
    return absl::OkStatus();
  }

  // From 1m to 50m, the estimate lies 10 to 30% above the peak of `dreamweir bench learner`.
  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    const v1::DreamerV3Spec& agent = spec.agent().dreamer_v3();
    double pixels = 0;
    for (const auto& [name, type] : spaces.observations)
      pixels += spaces.IsImage(name) ? static_cast<double>(type.shape[0] * type.shape[1]) : 0;
    const double features = 1.0 * agent.deter() + 1.0 * agent.latents() * agent.classes();
    const double imagined = features + 12.0 * agent.width() + 2.0 * agent.bins();
    if (agent.recipe() == "2023") {  // Its GRU is dense, and imagination may keep its gradients.
      const double vector_layers = 2.0 * agent.layers().encoder() * agent.vector_width();
      return {.parameters = 3.0 * agent.deter() * agent.deter() + 12 * features * agent.width() +
                            (pixels > 0 ? 0 : vector_layers * agent.vector_width()),
              .bytes_per_trained_step = 20 * (agent.imagination_horizon() + 1.0) * imagined +
                                        48 * pixels * agent.conv_depth(),
              .passes_per_trained_step = 3.0 * agent.imagination_horizon()};
    }
    return {.parameters = 20.0 * agent.width() * agent.deter(),
            .bytes_per_trained_step = 6 * (agent.imagination_horizon() + 1.0) * imagined +
                                      48 * pixels * agent.conv_depth(),
            .bytes_per_row = 2.0 * agent.deter() + agent.latents(),
            .passes_per_trained_step = 2.0 * agent.imagination_horizon()};
  }

  void FillFirstVersion(v1::ExperimentSpec& spec) const override {
    config::FillAgentLoop("replay.online=false", spec);
    config::FillUnset("agent.dreamer_v3={categorical_observations: false, entropy_scale: 3e-4}",
                      spec);
    if (spec.agent().dreamer_v3().recipe() != "2023") return;
    config::FillUnset(kRecipe2023, spec);
    config::FillUnset(
        "agent.dreamer_v3.optimizers={actor: {learning_rate: 8e-5}, critic: {learning_rate: 8e-5}}",
        spec);
  }

  void FillDefaults(v1::ExperimentSpec& spec) const override {
    const bool is_quick = HasRecipe(spec, "quick");  // Version 1 had no such recipe.
    if (is_quick || !config::IsFirstVersion(spec))
      config::ApplyConditionalPresets(ConditionalPresets(), spec);
    if (is_quick) FitQuickRatio(spec);
    ApplySize(spec);
  }

  std::vector<config::ConditionalPreset> ConditionalPresets() const override {
    using Spec = const v1::ExperimentSpec&;
    return {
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
        {"DreamerV3's `size` is 50m or more, with at most 4 actors and learners that may use a GPU",
         [](Spec spec) {
           const std::string& size = spec.agent().dreamer_v3().size();
           const v1::ActorsSpec& actors = spec.has_dream() ? spec.dream().actors() : spec.actors();
           const std::set<std::string> large = {"50m", "100m", "200m", "400m"};
           return large.contains(size) && actors.count() <= 4 && spec.learners().device() != "cpu";
         },
         {"actors.device=auto"}},
        {"DreamerV3's `recipe` is 2023",
         [](Spec spec) { return HasRecipe(spec, "2023"); },
         {kRecipe2023,
          "agent.dreamer_v3={categorical_observations: false, fan: average, actor_gain: 1}",
          "replay.online=false"}},
    };
  }

  std::string DescribeDefaults() const override {
    std::string text = absl::StrCat(
        "\nWith DreamerV3's quick recipe, `replay.ratio` is ",
        WithCommas(static_cast<int64_t>(kQuickReplayedSteps)), " over `stop.env_steps`, but from ",
        kLeastQuickRatio, " to ", kMostQuickRatio,
        ".\n\n## Size presets\n\n| `size` | `width` | `deter` | `classes` | `conv_depth` | "
        "Layers of the encoder, decoder and heads |\n|---|---|---|---|---|---|\n");
    for (const SizePreset& preset : kSizePresets) {
      absl::StrAppend(&text, "| ", preset.name, " | ", preset.width, " | ", preset.deter, " | ",
                      preset.classes, " | ", preset.conv_depth, " | ",
                      preset.layers > 0 ? absl::StrCat(preset.layers) : "", " |\n");
    }
    return text;
  }

  config::Warmup WarmupOf(const v1::ExperimentSpec& spec) const override {
    config::Warmup warmup =
        LongestWarmup(spec, HasRecipe(spec, "2023") ? "agent.dreamer_v3.optimizer.warmup" : "");
    if (!HasRecipe(spec, "quick")) warmup.remedy = "set agent.dreamer_v3.recipe=quick";
    return warmup;
  }
};

}  // namespace

const config::AgentRules& Rules() {
  static const DreamerV3Rules rules;
  return rules;
}

}  // namespace dreamweir::agents::dreamer::v3
