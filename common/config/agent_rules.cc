#include "common/config/agent_rules.h"

#include "common/base/status.h"
#include "common/config/schema/schema.h"
#include "common/config/stored/migration.h"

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
