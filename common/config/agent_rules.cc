#include "common/config/agent_rules.h"

#include "common/base/status.h"
#include "common/config/schema/schema.h"
#include "common/config/stored/migration.h"
#include "common/data/array_proto.h"
#include "common/data/user_encoder.h"

namespace dreamweir::config {

void AgentRules::FillDefaults(v1::ExperimentSpec& spec) const {
  if (!IsFirstVersion(spec)) ApplyConditionalPresets(ConditionalPresets(), spec);
}

Warmup AgentRules::LongestWarmup(const v1::ExperimentSpec& spec, std::string_view unused) {
  Warmup longest;
  ForEachEntry(spec, [&](const Entry& entry) {
    if (!entry.key.starts_with("agent.") || !entry.key.ends_with(".warmup") || entry.key == unused)
      return absl::OkStatus();
    const int64_t updates = entry.message.GetReflection()->GetInt64(entry.message, &entry.field);
    if (updates > longest.updates) longest = {.key = entry.key, .updates = updates};
    return absl::OkStatus();
  }).IgnoreError();
  return longest;
}

Footprint WholeFootprint(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  Footprint footprint = RulesOf(spec).FootprintOf(spec, spaces);
  if (spaces.encoder == nullptr || !HasAgent(spec)) return footprint;
  const v1::EncoderGraph& graph = spaces.encoder->graph;
  for (const v1::EncoderWeight& weight : graph.weights())
    footprint.parameters += static_cast<double>(DeclaredTypeOf(weight.type()).elements());
  footprint.bytes_per_trained_step += static_cast<double>(graph.bytes_per_row());
  return footprint;
}

absl::Status CheckOneImage(std::string_view key, const v1::ExperimentSpec& spec,
                           const Spaces& spaces) {
  if (spaces.observations.size() == 1 && IsByteImage(spaces.observations.begin()->second))
    return absl::OkStatus();
  if (spaces.observations.size() == 1 && HasImages(spaces))
    return InvalidArgument(key, " needs an image of bytes; set env.images=bytes");
  return InvalidArgument(key, " needs an environment that shows one image and nothing else, which ",
                         spec.env().id(), " does not; see env.pixels and env.observations");
}

}  // namespace dreamweir::config
