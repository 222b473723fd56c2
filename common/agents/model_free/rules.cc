#include "common/agents/model_free/rules.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"

namespace dreamweir::agents::model_free {
namespace {

constexpr int64_t kUsualCrop = 80;
constexpr int kMostLayers = 16;
// The Nature network can read an image from the first side on, and `auto` takes it from the second.
constexpr int64_t kLeastNatureSide = 36;
constexpr int64_t kUsualNatureSide = 64;

std::string Key(const v1::ExperimentSpec& spec, std::string_view name) {
  return absl::StrCat("agent.", config::AgentField(spec)->name(), ".", name);
}

// Returns the shorter side of the canvas that all images lie on, or 0 without any.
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

const v1::NetworkSpec& NetworkOf(const v1::ExperimentSpec& spec) {
  return config::PartOf<v1::NetworkSpec>(spec);
}

// Counts a network's size, from its inputs up to some layer.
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

}  // namespace

absl::Status SharedRules::Check(const v1::ExperimentSpec& spec) const {
  const auto& network = config::PartOf<v1::NetworkSpec>(spec);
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
  return absl::OkStatus();
}

absl::Status SharedRules::CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const {
  for (const int64_t side : {CanvasSide(spaces), CanvasSide(CriticSpaces(spaces))}) {
    if (config::PartOf<v1::NetworkSpec>(spec).image_network() != "nature" || side == 0 ||
        side >= kLeastNatureSide)
      continue;
    return InvalidArgument(Key(spec, "network.image_network"), " nature needs images of at least ",
                           kLeastNatureSide, " pixels a side, but ", spec.env().id(), " has ", side,
                           "; use pooled, or set env.image_size");
  }
  if (!config::PartOf<v1::PixelControlSpec>(spec).enabled()) return absl::OkStatus();
  return FindPixelWindow(spec, spaces).status();
}

config::Footprint SharedRules::NetworksFootprint(const v1::ExperimentSpec& spec,
                                                 const Spaces& spaces, double networks,
                                                 double state_interval) {
  const auto& network = config::PartOf<v1::NetworkSpec>(spec);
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
  return {
      .parameters = networks * parameters,
      .bytes_per_trained_step = networks * 4 * (activations + 20 * memory),
      .bytes_per_row = 20 + networks * 4 * (actions + memory / state_interval) +
                       (config::PartOf<v1::ActingSpec>(spec).record_features() ? 4 * features : 0),
      .untrained_rows = 1.0 * network.frame_stack()};
}

void SharedRules::FillFirstVersion(v1::ExperimentSpec& spec) const {
  constexpr std::string_view kValues[] = {
      "agent.AGENT.network={width: 256, layers: 2, head_layers: 1, memory: lstm, memory_size: 256}",
      "agent.AGENT.network={activation: rms_silu, image_network: pooled, deviation: state}",
      "agent.AGENT={anneal: false, rewards: {normalize: false}}",
      "agent.AGENT.network.normalize_observations=false",
      "agent.AGENT.optimizer={learning_rate: 3e-4, clip_norm: 1}",
      "learners={batch_size: 8, sequence_length: 32}",
      "actors.chunk_length=32"};
  for (const std::string_view assignment : kValues) config::FillAgentLoop(assignment, spec);
  config::FillAgentLoop(spec.has_dream() ? "actors.envs=32" : "actors.envs=8", spec);
}

std::vector<config::ConditionalPreset> SharedRules::ConditionalPresets() const {
  using Spec = const v1::ExperimentSpec&;
  return {
      {"`encoder` is set",
       [](Spec spec) { return !config::EncoderOf(spec).empty(); },
       {"agent.AGENT.network.normalize_observations=false"}},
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
       [](Spec spec) { return NetworkOf(spec).has_memory() && NetworkOf(spec).memory() != "none"; },
       {"agent.AGENT.network={layers: 1, head_layers: 1, activation: rms_silu}"}},
  };
}

const config::AgentRules& Rules() {
  static const SharedRules rules;
  return rules;
}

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
  const auto& agent =
      v1::AgentSpec::GetReflection()->GetMessage(spec.agent(), config::AgentField(spec));
  return agent.GetReflection()->GetDouble(agent,
                                          agent.GetDescriptor()->FindFieldByName("discount"));
}

absl::StatusOr<PixelWindow> FindPixelWindow(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const auto& task = config::PartOf<v1::PixelControlSpec>(spec);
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

}  // namespace dreamweir::agents::model_free
