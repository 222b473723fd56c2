#include "common/config/presets.h"

#include <absl/log/absl_check.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common/config/parts.h"
#include "common/config/reader.h"

namespace dreamweir::config {
namespace {

void ApplyAgentPreset(v1::ExperimentSpec& spec) {
  if (AgentField(spec) == nullptr) return;
  v1::ExperimentSpec preset;
  Origins unused;
  for (const auto& assignment : SettingOf(*AgentField(spec)).preset())
    ABSL_CHECK_OK(ApplyOverride(assignment, preset, unused));
  if (spec.has_dream()) {
    preset.mutable_dream()->mutable_actors()->Swap(preset.mutable_actors());
    preset.mutable_dream()->mutable_replay()->Swap(preset.mutable_replay());
  }
  preset.MergeFrom(spec);
  spec = std::move(preset);
}

void ApplySize(v1::AgentSpec& agent) {
  const Field& dreamer = *v1::AgentSpec::descriptor()->FindFieldByName("dreamer_v3");
  if (agent.dreamer_v3().recipe() == "2023") FillUnset(kRecipe2023, agent, dreamer);
  const std::string name =
      agent.dreamer_v3().has_size()
          ? agent.dreamer_v3().size()
          : SettingOf(*dreamer.message_type()->FindFieldByName("size")).default_();
  const auto* size = std::ranges::find(kSizePresets, name, &SizePreset::name);
  if (size == std::end(kSizePresets)) return;  // Validation says so.
  FillUnset(absl::StrCat("{width: ", size->width, ", deter: ", size->deter,
                         ", classes: ", size->classes, ", conv_depth: ", size->conv_depth, "}"),
            agent, dreamer);
  if (size->layers == 0) return;
  for (const char* network : {"encoder", "decoder", "reward", "continuation", "actor", "critic"})
    FillUnset(absl::StrCat("{layers: {", network, ": ", size->layers, "}}"), agent, dreamer);
}

}  // namespace

void ApplyPresets(v1::ExperimentSpec& spec) {
  ApplyAgentPreset(spec);
  if (spec.agent().has_dreamer_v3()) ApplySize(*spec.mutable_agent());
}

}  // namespace dreamweir::config
