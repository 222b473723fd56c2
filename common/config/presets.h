#pragma once

#include <string_view>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// One of DreamerV3's sizes, named for its rough number of parameters.
struct SizePreset {
  std::string_view name;
  int width;

  int deter() const { return 8 * width; }
  int classes() const { return width / 16; }
  int conv_depth() const { return width / 16; }
};

inline constexpr SizePreset kSizePresets[] = {{"1m", 64},    {"12m", 256},  {"25m", 384},
                                              {"50m", 512},  {"100m", 768}, {"200m", 1024},
                                              {"400m", 1536}};

// Fills the keys for which the chosen agent has defaults of its own, where they are unset.
void ApplyAgentPreset(v1::ExperimentSpec& spec);

// Fills the keys that the agent's size stands for, where they are unset.
void ApplySizePreset(v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
