#include "common/config/model_free.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/config/agent_rules.h"
#include "common/config/parts.h"
#include "common/config/scalars.h"

namespace dreamweir::config {
namespace {

constexpr double kMostJointActions = 4096;
constexpr int64_t kUsualCrop = 80;

std::string Key(const v1::ExperimentSpec& spec, std::string_view name) {
  return absl::StrCat("agent.", AgentField(spec)->name(), ".", name);
}

absl::Status CheckModelFree(const v1::ExperimentSpec& spec) {
  const auto& network = PartOf<v1::NetworkSpec>(spec);
  if (network.conv_kernel() % 2 == 0) {
    return InvalidArgument(Key(spec, "network.conv_kernel"), " must be odd, not ",
                           network.conv_kernel());
  }
  if (network.conv_depths_size() > 8)
    return InvalidArgument(Key(spec, "network.conv_depths"), " must have at most 8 stages");
  const int sequences = spec.learners().batch_size() / spec.learners().count();
  if (spec.agent().has_ppo() && sequences % spec.agent().ppo().minibatches() != 0) {
    return InvalidArgument("agent.ppo.minibatches must divide the sequences of a rank (", sequences,
                           ": learners.batch_size over learners.count), which ",
                           spec.agent().ppo().minibatches(), " does not");
  }
  return absl::OkStatus();
}

absl::Status CheckJointActions(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  double combinations = 1;
  for (const auto& [name, action] : spaces.actions) {
    if (action.continuous()) {
      return InvalidArgument("agent.r2d2 needs discrete actions, but \"", name, "\" of ",
                             spec.env().id(), " is continuous; use ppo, impala or option_critic");
    }
    for (const int64_t choices : action.choices) combinations *= static_cast<double>(choices);
  }
  if (combinations <= kMostJointActions) return absl::OkStatus();
  return InvalidArgument("agent.r2d2 values each combination of actions, up to ", kMostJointActions,
                         ", but ", spec.env().id(), " has ", FormatNumber(combinations),
                         "; use ppo, impala or option_critic");
}

absl::Status CheckModelFreeSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  if (spec.agent().has_r2d2()) DW_RETURN_IF_ERROR(CheckJointActions(spec, spaces));
  if (!PartOf<v1::PixelControlSpec>(spec).enabled()) return absl::OkStatus();
  return FindPixelWindow(spec, spaces).status();
}

Footprint ModelFreeFootprint(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const auto& network = PartOf<v1::NetworkSpec>(spec);
  const double width = network.width();
  double inputs = 0;
  double pixels = 0;
  for (const auto& [name, type] : spaces.observations) {
    inputs += IsImage(type) ? 0 : static_cast<double>(type.elements() * network.frame_stack());
    if (IsImage(type))
      pixels = std::max(pixels, static_cast<double>(type.shape[0] * type.shape[1]));
  }
  double features = inputs > 0 && network.layers() > 0 ? width : inputs;
  double activations = inputs + 3 * width * (network.layers() + 2 * network.head_layers());
  for (const int depth : network.conv_depths()) {
    activations += 4.5 * pixels * depth;
    pixels /= 4;
  }
  features += std::ceil(pixels) * *network.conv_depths().rbegin();

  const double memory = network.memory() == "none" ? 0 : network.memory_size();
  const double hidden = memory > 0 ? memory : features;
  const double parameters = width * (inputs + width * network.layers()) +
                            4 * memory * (features + memory) +
                            2 * width * network.head_layers() * std::max(hidden, width);
  double actions = 0;
  for (const auto& [name, action] : spaces.actions) {
    actions += 3 * static_cast<double>(action.low.size());
    for (const int64_t choices : action.choices) actions += static_cast<double>(choices);
  }
  const v1::R2D2Spec& r2d2 = spec.agent().r2d2();
  const double networks = spec.agent().has_dual_policy() ? 2 : 1;
  const double interval =
      spec.agent().has_r2d2() ? r2d2.state_interval() : spec.learners().sequence_length();
  return {.parameters = networks * parameters,
          .bytes_per_trained_step = networks * 4 * (activations + 20 * memory),
          .bytes_per_row = 16 + networks * 4 * (actions + memory / interval) +
                           (PartOf<v1::ActingSpec>(spec).record_features() ? 4 * features : 0),
          .untrained_rows = 1.0 * network.frame_stack() + r2d2.burn_in() + r2d2.n_steps() +
                            r2d2.state_interval()};
}

}  // namespace

const AgentRules kModelFreeRules = {CheckModelFree, CheckModelFreeSpaces, ModelFreeFootprint};

absl::StatusOr<PixelWindow> FindPixelWindow(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const auto& task = PartOf<v1::PixelControlSpec>(spec);
  const auto image = std::ranges::find_if(spaces.observations, [&](const auto& named) {
    return IsImage(named.second) && (!task.has_observation() || named.first == task.observation());
  });
  if (image == spaces.observations.end()) {
    return InvalidArgument(Key(spec, "pixel_control"), " needs an image, but ", spec.env().id(),
                           " shows none", task.has_observation() ? " named " : "",
                           task.observation());
  }
  const int64_t side = std::min(image->second.shape[0], image->second.shape[1]);
  const int64_t crop =
      task.has_crop() ? task.crop() : std::min(side, kUsualCrop) / task.cell() * task.cell();
  if (crop == 0 || crop > side || crop % task.cell() != 0) {
    return InvalidArgument(Key(spec, "pixel_control.crop"), " must be a multiple of cell (",
                           task.cell(), ") within the image's ", side, " pixels, not ", crop);
  }
  return PixelWindow{image->first, crop};
}

}  // namespace dreamweir::config
