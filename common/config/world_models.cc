// The rules of DreamerV2, Dreamer v1, PlaNet and retrieval.
#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/config/agent_rules.h"

namespace dreamweir::config {
namespace {

// Of an encoder and a decoder with unpadded convolutions.
Footprint OfImages(const Spaces& spaces, double depth, int stages) {
  double pixels = 0;
  for (const auto& [name, type] : spaces.observations)
    pixels += spaces.IsImage(name) ? static_cast<double>(type.shape[0] * type.shape[1]) : 0;
  const double deepest = depth * std::pow(2, stages - 1);
  return {.parameters = pixels > 0 ? 75 * deepest * deepest : 0,
          .bytes_per_trained_step = pixels * (80 + 12 * depth)};
}

absl::Status CheckLatentModel(const v1::ExperimentSpec& spec) {
  const v1::PlannerSpec& planner = spec.agent().planet().planner();
  if (planner.elites() > planner.candidates()) {
    return InvalidArgument("agent.planet.planner.elites must be at most candidates (",
                           planner.candidates(), "), not ", planner.elites());
  }
  return absl::OkStatus();
}

absl::Status AnySpaces(const v1::ExperimentSpec& /*spec*/, const Spaces& /*spaces*/) {
  return absl::OkStatus();
}

Footprint OfLatentModel(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const auto& model = PartOf<v1::LatentModelSpec>(spec);
  const auto& behaviour = PartOf<v1::BehaviourSpec>(spec);
  const double deter = model.deter();
  const double width = model.width();
  const double features =
      deter + 1.0 * model.latents() * std::max(1, spec.agent().dreamer_v2().classes());
  const double layers = 3.0 * (model.layers() + behaviour.layers());
  Footprint sum = OfImages(spaces, model.conv_depth(), model.conv_stages());
  sum.parameters += deter * (6 * deter + 3 * features) + width * (6 * features + layers * width);
  sum.bytes_per_trained_step +=
      8 * (behaviour.imagination_horizon() + 1.0) * (6 * deter + 3 * features + layers * width);
  return sum;
}

// Retrieval is the agent of its loop, or else the dream's model.
std::pair<std::string, const v1::RetrievalSpec&> RetrievalOf(const v1::ExperimentSpec& spec) {
  if (HasAgent(spec)) return {"agent.retrieval.model", spec.agent().retrieval().model()};
  return {"dream.retrieval", spec.dream().retrieval()};
}

absl::Status CheckRetrieval(const v1::ExperimentSpec& spec) {
  const auto [key, model] = RetrievalOf(spec);
  const int64_t rows =
      spec.learners().batch_size() * (int64_t{spec.learners().sequence_length()} + 1);
  if (model.capacity() >= rows) return absl::OkStatus();
  return InvalidArgument(key, ".capacity must hold the ", rows, " rows of a batch, not ",
                         model.capacity());
}

absl::Status CheckRetrievalSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  return CheckOneImage(HasAgent(spec) ? "agent.retrieval" : "dream.retrieval", spec, spaces);
}

Footprint OfRetrieval(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const v1::RetrievalSpec& model = RetrievalOf(spec).second;
  Footprint sum = OfImages(spaces, model.conv_depth(), model.conv_stages());
  sum.parameters += 3.0 * model.capacity() * model.latents();
  sum.untrained_rows = 1;
  return sum;
}

}  // namespace

const AgentRules kLatentModelRules = {CheckLatentModel, AnySpaces, OfLatentModel};
const AgentRules kRetrievalRules = {CheckRetrieval, CheckRetrievalSpaces, OfRetrieval};

}  // namespace dreamweir::config
