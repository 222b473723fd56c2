// Defaults that depend on the chosen agent and on other settings.
#pragma once

#include <string_view>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Holds defaults that apply only beside some other setting.
struct ConditionalPreset {
  std::string_view condition;  // The reference page shows these words.
  bool (*holds)(const v1::ExperimentSpec&);
  std::vector<std::string_view> assignments;  // FillAgentLoop applies each of them.
};

// Applies the presets that hold, in order, so an earlier one takes precedence over a later one.
void ApplyConditionalPresets(const std::vector<ConditionalPreset>& presets,
                             v1::ExperimentSpec& spec);

// Applies an override, which must be valid, to those of its keys that are unset. With a dream, its
// `actors` and `replay` are the dream's, which the agent learns from. AGENT is the agent's name.
void FillAgentLoop(std::string_view assignment, v1::ExperimentSpec& spec);

// Fills the unset keys whose defaults depend on the settings' version, the dream or the agent.
void ApplyPresets(v1::ExperimentSpec& spec);

// Gives each loop without replay.shards one for every two ranks, and no more than it has streams.
void FitShardsToRanks(v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
