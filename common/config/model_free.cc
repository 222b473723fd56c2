#include "common/config/model_free.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/config/agent_rules.h"
#include "common/config/schema/parts.h"
#include "common/config/schema/scalars.h"

namespace dreamweir::config {
namespace {

constexpr double kMostJointActions = 4096;
constexpr int64_t kUsualCrop = 80;
constexpr int kMostLayers = 16;
// Of an image: the least that the Nature network can read, and the least that auto chooses it for.
constexpr int64_t kLeastNatureSide = 36;
constexpr int64_t kUsualNatureSide = 64;

std::string Key(const v1::ExperimentSpec& spec, std::string_view name) {
  return absl::StrCat("agent.", AgentField(spec)->name(), ".", name);
}

// The shorter side of the canvas that all images lie on; 0 without any.
int64_t CanvasSide(const Spaces& spaces) {
  int64_t height = 0;
  int64_t width = 0;
  for (const auto& [name, type] : spaces.observations) {
    if (!spaces.IsImage(name)) continue;
    height = std::max(height, type.shape[0]);
    width = std::max(width, type.shape[1]);
  }
  return std::min(height, width);
}

std::vector<int64_t> Widths(const google::protobuf::RepeatedField<int32_t>& listed, int layers,
                            int width) {
  if (listed.empty()) return std::vector<int64_t>(layers, width);
  return {listed.begin(), listed.end()};
}

absl::Status CheckMinibatches(const v1::PpoSpec& ppo, const v1::LearnersSpec& learners) {
  const bool by_steps = ShufflesSteps(ppo);
  const int64_t parts = int64_t{learners.batch_size() / learners.count()} *
                        (by_steps ? learners.sequence_length() : 1);
  if (parts % ppo.minibatches() == 0) return absl::OkStatus();
  return InvalidArgument("agent.ppo.minibatches must divide the ", by_steps ? "steps" : "sequences",
                         " of a rank (", parts, ": learners.batch_size",
                         by_steps ? " times learners.sequence_length," : "",
                         " over learners.count), which ", ppo.minibatches(), " does not");
}

absl::Status CheckModelFree(const v1::ExperimentSpec& spec) {
  const auto& network = PartOf<v1::NetworkSpec>(spec);
  if (network.conv_kernel() % 2 == 0) {
    return InvalidArgument(Key(spec, "network.conv_kernel"), " must be odd, not ",
                           network.conv_kernel());
  }
  if (network.conv_depths_size() > 8)
    return InvalidArgument(Key(spec, "network.conv_depths"), " must have at most 8 stages");
  for (const auto& [key, layers] : {std::pair{"network.widths", network.widths_size()},
                                    {"network.head_widths", network.head_widths_size()}}) {
    if (layers > kMostLayers)
      return InvalidArgument(Key(spec, key), " must have at most ", kMostLayers, " layers");
  }
  if (spec.agent().has_ppo()) return CheckMinibatches(spec.agent().ppo(), spec.learners());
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
  if (const int64_t side = CanvasSide(spaces);
      PartOf<v1::NetworkSpec>(spec).image_network() == "nature" && side > 0 &&
      side < kLeastNatureSide) {
    return InvalidArgument(Key(spec, "network.image_network"), " nature needs images of at least ",
                           kLeastNatureSide, " pixels a side, but ", spec.env().id(), " has ", side,
                           "; use pooled, or set env.image_size");
  }
  if (!PartOf<v1::PixelControlSpec>(spec).enabled()) return absl::OkStatus();
  return FindPixelWindow(spec, spaces).status();
}

// What a network has, from its inputs up to some layer.
struct Tally {
  void AddLayers(const std::vector<int64_t>& widths) {
    for (const int64_t units : widths) {
      const auto width = static_cast<double>(units);
      parameters += std::exchange(outputs, width) * width;
      activations += 3 * width;
    }
  }

  double outputs = 0;
  double parameters = 0;
  double activations = 0;  // Floats for each step.
};

Tally TallyImages(const v1::NetworkSpec& network, std::string_view kind, double pixels) {
  Tally tally;
  if (kind == "nature") {
    tally = {.outputs = pixels, .parameters = 80'000, .activations = 20 * pixels};
    tally.AddLayers({512});
    return tally;
  }
  const double convolutions = kind == "impala" ? 5 : 1;
  for (const double depth : network.conv_depths()) {
    tally.parameters += convolutions * 9 * depth * depth;
    tally.activations += (3.5 + convolutions) * pixels * depth;
    pixels /= 4;
    tally.outputs = std::ceil(pixels) * depth;
  }
  if (kind == "impala") tally.AddLayers({256});
  return tally;
}

Tally TallyEncoder(const v1::NetworkSpec& network, const Spaces& spaces) {
  const std::string_view kind = ImageNetworkOf(network, spaces);
  Tally vectors;
  double pixels = 0;
  for (const auto& [name, type] : spaces.observations) {
    if (spaces.IsImage(name) && kind != "dense") {
      pixels = std::max(pixels, static_cast<double>(type.shape[0] * type.shape[1]));
    } else {
      vectors.activations = vectors.outputs +=
          static_cast<double>(type.elements() * network.frame_stack());
    }
  }
  if (vectors.outputs > 0) vectors.AddLayers(SharedWidths(network));
  const Tally images = pixels > 0 ? TallyImages(network, kind, pixels) : Tally();
  return {.outputs = vectors.outputs + images.outputs,
          .parameters = vectors.parameters + images.parameters,
          .activations = vectors.activations + images.activations};
}

Footprint ModelFreeFootprint(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const auto& network = PartOf<v1::NetworkSpec>(spec);
  const Tally encoder = TallyEncoder(network, spaces);
  const double features = encoder.outputs;
  const double memory = network.memory() == "none" ? 0 : network.memory_size();
  Tally head{.outputs = memory > 0 ? memory : features};
  head.AddLayers(HeadWidths(network));
  const double activations = encoder.activations + 2 * head.activations;
  const double parameters =
      encoder.parameters + 4 * memory * (features + memory) + 2 * head.parameters;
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
          .bytes_per_row = 20 + networks * 4 * (actions + memory / interval) +
                           (PartOf<v1::ActingSpec>(spec).record_features() ? 4 * features : 0),
          .untrained_rows = 1.0 * network.frame_stack() + r2d2.burn_in() + r2d2.n_steps() +
                            r2d2.state_interval()};
}

}  // namespace

const AgentRules kModelFreeRules = {CheckModelFree, CheckModelFreeSpaces, ModelFreeFootprint};

std::vector<int64_t> SharedWidths(const v1::NetworkSpec& network) {
  return Widths(network.widths(), network.layers(), network.width());
}

std::vector<int64_t> HeadWidths(const v1::NetworkSpec& network) {
  return Widths(network.head_widths(), network.head_layers(), network.width());
}

std::string_view ImageNetworkOf(const v1::NetworkSpec& network, const Spaces& spaces) {
  if (network.image_network() != "auto") return network.image_network();
  if (!HasPictures(spaces)) return "dense";
  return CanvasSide(spaces) >= kUsualNatureSide ? "nature" : "pooled";
}

double DiscountOf(const v1::ExperimentSpec& spec) {
  const auto& agent = v1::AgentSpec::GetReflection()->GetMessage(spec.agent(), AgentField(spec));
  return agent.GetReflection()->GetDouble(agent,
                                          agent.GetDescriptor()->FindFieldByName("discount"));
}

absl::StatusOr<PixelWindow> FindPixelWindow(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const auto& task = PartOf<v1::PixelControlSpec>(spec);
  const auto image = std::ranges::find_if(spaces.observations, [&](const auto& named) {
    return IsByteImage(named.second) &&
           (!task.has_observation() || named.first == task.observation());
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
