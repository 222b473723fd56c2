#include "common/config/presets.h"

#include <absl/log/absl_check.h>

#include "common/config/parts.h"
#include "common/config/reader.h"

namespace dreamweir::config {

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

void ApplySizePreset(v1::ExperimentSpec& spec) {
  if (!spec.agent().has_dreamer_v3()) return;
  v1::DreamerV3Spec& agent = *spec.mutable_agent()->mutable_dreamer_v3();
  for (const SizePreset& preset : kSizePresets) {
    if (preset.name != agent.size()) continue;
    if (!agent.has_width()) agent.set_width(preset.width);
    if (!agent.has_deter()) agent.set_deter(preset.deter());
    if (!agent.has_classes()) agent.set_classes(preset.classes());
    if (!agent.has_conv_depth()) agent.set_conv_depth(preset.conv_depth());
  }
}

}  // namespace dreamweir::config
