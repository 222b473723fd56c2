// What is known of an agent, or of a dream's model, before it is built.
#pragma once

#include <absl/status/status.h>

#include "common/config/schema/parts.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Rough figures, for the estimate of memory and the least capacity of replay.
struct Footprint {
  double parameters = 0;
  double bytes_per_trained_step = 0;
  double bytes_per_row = 0;   // Of the agent's own columns and states.
  double untrained_rows = 0;  // In each sequence.
};

// An error's message begins with the key at fault.
struct AgentRules {
  absl::Status (*check)(const v1::ExperimentSpec&);
  absl::Status (*check_spaces)(const v1::ExperimentSpec&, const Spaces&);
  Footprint (*footprint)(const v1::ExperimentSpec&, const Spaces&);
};

extern const AgentRules kDreamerRules;
extern const AgentRules kModelFreeRules;
extern const AgentRules kDiamondRules;
extern const AgentRules kDiffusionRules;
extern const AgentRules kLatentModelRules;  // DreamerV2, Dreamer v1 and PlaNet.
extern const AgentRules kRetrievalRules;

absl::Status CheckOneImage(std::string_view key, const v1::ExperimentSpec& spec,
                           const Spaces& spaces);

// For what a loop trains.
inline const AgentRules& RulesOf(const v1::ExperimentSpec& spec) {
  if (!HasAgent(spec)) return spec.dream().has_retrieval() ? kRetrievalRules : kDiffusionRules;
  if (spec.agent().has_retrieval()) return kRetrievalRules;
  if (spec.agent().has_dreamer_v2() || spec.agent().has_dreamer_v1() || spec.agent().has_planet())
    return kLatentModelRules;
  if (spec.agent().has_diamond()) return kDiamondRules;
  return spec.agent().has_dreamer_v3() ? kDreamerRules : kModelFreeRules;
}

}  // namespace dreamweir::config
