#include "common/config/presets.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "common/config/agent_rules.h"
#include "common/config/stored/migration.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::config {

void ApplyConditionalPresets(const std::vector<ConditionalPreset>& presets,
                             v1::ExperimentSpec& spec) {
  for (const ConditionalPreset& preset : presets) {
    if (!preset.holds(spec)) continue;
    for (const std::string_view assignment : preset.assignments) FillAgentLoop(assignment, spec);
  }
}

void FillAgentLoop(std::string_view assignment, v1::ExperimentSpec& spec) {
  const bool dreamed =
      spec.has_dream() && (assignment.starts_with("actors") || assignment.starts_with("replay"));
  FillUnset(absl::StrCat(dreamed ? "dream." : "",
                         absl::StrReplaceAll(assignment, {{"AGENT", AgentField(spec)->name()}})),
            spec);
}

void ApplyPresets(v1::ExperimentSpec& spec) {
  if (IsFirstVersion(spec)) FillFirstVersion(spec);
  if (spec.has_dream()) FillUnset("env.images=bytes", spec);
  if (const Field* model = ModelField(spec)) RulesOfModel(model->name()).FillDefaults(spec);
  if (!HasAgent(spec)) return;
  RulesOf(spec).FillDefaults(spec);
  for (const auto& assignment : SettingOf(*AgentField(spec)).preset())
    FillAgentLoop(assignment, spec);
}

}  // namespace dreamweir::config
