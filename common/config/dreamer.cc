#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/config/agent_rules.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::config {
namespace {

// A setting of the other recipe would do nothing.
absl::Status CheckRecipe(const v1::DreamerV3Spec& agent) {
  if (agent.recipe() != "2023") {
    if (agent.has_optimizers())
      return InvalidArgument("agent.dreamer_v3.optimizers is for recipe 2023; use optimizer");
    if (agent.conv_kernel() % 2 == 1) return absl::OkStatus();
    return InvalidArgument("agent.dreamer_v3.conv_kernel must be odd, not ", agent.conv_kernel());
  }
  v1::LaPropSpec untouched;
  ApplyDefaults(untouched);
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

absl::Status CheckDreamer(const v1::ExperimentSpec& spec) {
  const v1::DreamerV3Spec& agent = spec.agent().dreamer_v3();
  DW_RETURN_IF_ERROR(CheckRecipe(agent));
  if (agent.deter() % agent.blocks() != 0) {
    return InvalidArgument("agent.dreamer_v3.deter must be a multiple of blocks (", agent.blocks(),
                           "), not ", agent.deter());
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

absl::Status CheckDreamerSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) {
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

// From 1m to 50m, the estimate lies 10 to 30% above the peak memory of `dreamweir bench learner`.
Footprint DreamerFootprint(const v1::ExperimentSpec& spec, const Spaces& spaces) {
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
                                      48 * pixels * agent.conv_depth()};
  }
  return {.parameters = 20.0 * agent.width() * agent.deter(),
          .bytes_per_trained_step =
              6 * (agent.imagination_horizon() + 1.0) * imagined + 48 * pixels * agent.conv_depth(),
          .bytes_per_row = 2.0 * agent.deter() + agent.latents()};
}

}  // namespace

const AgentRules kDreamerRules = {CheckDreamer, CheckDreamerSpaces, DreamerFootprint};

}  // namespace dreamweir::config
