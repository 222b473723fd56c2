#include "common/config/presets.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/config/agent_rules.h"
#include "common/config/loop_plan.h"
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
  if (spec.dream().has_preset() && ModelField(spec) == nullptr)
    FillUnset("dream.diffusion={}", spec);
  if (const Field* model = ModelField(spec)) RulesOfModel(model->name()).FillDefaults(spec);
  if (!HasAgent(spec)) return;
  RulesOf(spec).FillDefaults(spec);
  for (const auto& assignment : SettingOf(*AgentField(spec)).preset())
    FillAgentLoop(assignment, spec);
}

void FitShardsToRanks(v1::ExperimentSpec& spec) {
  constexpr int kRanksForAShard = 2, kMostShards = 256;
  if (IsFirstVersion(spec) || spec.deterministic() ||
      std::max(spec.learners().count(), spec.dream().learners().count()) <= kRanksForAShard)
    return;
  v1::ExperimentSpec whole = spec;
  ApplyDefaults(whole);
  for (const LoopPlan& loop : LoopsOf(whole)) {
    // Each shard of a queue needs room for whole batches, which a small capacity may not have.
    const v1::ReplaySpec& replay = loop.spec.replay();
    if (replay.selector() == "queue" && replay.capacity() < int64_t{1} << 30) continue;
    const int64_t streams = int64_t{loop.spec.actors().count()} * loop.spec.actors().envs();
    const int64_t wanted =
        (int64_t{loop.spec.learners().count()} + kRanksForAShard - 1) / kRanksForAShard;
    const int64_t shards = std::clamp<int64_t>(std::min(wanted, streams), 1, kMostShards);
    FillUnset(absl::StrCat(loop.Key("replay.shards"), "=", shards), spec);
  }
}

}  // namespace dreamweir::config
