#pragma once

#include <string_view>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// One of DreamerV3's sizes. Today's are named for their rough number of parameters.
struct SizePreset {
  std::string_view name;
  int width, deter, classes, conv_depth;
  int layers = 0;  // Of the encoder, the decoder and each head; 0 leaves them their defaults.
};

inline constexpr SizePreset kSizePresets[] = {
    {"1m", 64, 512, 4, 4},         {"12m", 256, 2048, 16, 16},  {"25m", 384, 3072, 24, 24},
    {"50m", 512, 4096, 32, 32},    {"100m", 768, 6144, 48, 48}, {"200m", 1024, 8192, 64, 64},
    {"400m", 1536, 12288, 96, 96}, {"xs", 256, 256, 32, 24, 1}, {"s", 512, 512, 32, 32, 2},
    {"m", 640, 1024, 32, 48, 3},   {"l", 768, 2048, 32, 64, 4}, {"xl", 1024, 4096, 32, 96, 5}};

// What the 2023 recipe has had in every version of the settings.
inline constexpr std::string_view kRecipe2023 =
    "agent.dreamer_v3={size: s, blocks: 1, conv_multipliers: [1, 2, 4, 8], conv_kernel: 4, "
    "norm_eps: 1e-3, layers: {prior: 1}, loss_scales: {dynamics: 0.5, replay_critic: 0}, "
    "optimizers: {}}";

// The quick recipe's replay.ratio is this many steps over stop.env_steps, within these bounds.
inline constexpr double kQuickReplayedSteps = 1.6e6;
inline constexpr double kLeastQuickRatio = 16;
inline constexpr double kMostQuickRatio = 64;

// Defaults that hold only beside some other setting. An earlier one comes before a later.
struct ConditionalPreset {
  std::string_view condition;  // In words, for the reference page.
  bool (*holds)(const v1::ExperimentSpec&);
  std::vector<std::string_view> assignments;  // As for FillAgentLoop.
};

const std::vector<ConditionalPreset>& ConditionalPresets();

// Applies an override, which must be valid, to those of its keys that are unset. With a dream, its
// `actors` and `replay` are the dream's, which the agent learns from. AGENT is the agent's name.
void FillAgentLoop(std::string_view assignment, v1::ExperimentSpec& spec);

// Fills the keys that the chosen agent, its other settings and the budget stand for, where they are
// unset.
void ApplyPresets(v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
