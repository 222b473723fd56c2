#include "common/config/experiment.h"

#include <absl/strings/strip.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/checks/validation.h"
#include "common/config/env_settings.h"
#include "common/config/presets.h"
#include "common/config/stored/migration.h"
#include "common/config/stored/stored_settings.h"
#include "common/config/yaml/reader.h"
#include "common/config/yaml/writer.h"
#include "common/config/yaml/yaml_text.h"
#include "common/run/run_directory.h"
#include "common/storage/object_folder.h"

namespace dreamweir::config {
namespace {

// Workers run in other directories. A program's name alone stays, to be looked up on PATH.
void MakePathsAbsolute(v1::ExperimentSpec& spec) {
  const auto absolute = [](const std::string& path) {
    if (path.empty() || storage::IsUrl(path)) return path;
    return std::filesystem::absolute(path).lexically_normal().string();
  };
  if (spec.has_init_from()) spec.set_init_from(absolute(spec.init_from()));
  if (spec.replay().has_preload())
    spec.mutable_replay()->set_preload(absolute(spec.replay().preload()));
  if (spec.dream().has_init_from())
    spec.mutable_dream()->set_init_from(absolute(spec.dream().init_from()));
  if (spec.dream().has_spawn()) spec.mutable_dream()->set_spawn(absolute(spec.dream().spawn()));
  const auto of_env = [&](v1::EnvSpec& env) {
    if (env.python().find('/') != std::string::npos) env.set_python(absolute(env.python()));
    if (env.has_pickle()) env.set_pickle(absolute(env.pickle()));
  };
  of_env(*spec.mutable_env());
  if (spec.evaluation().has_env()) of_env(*spec.mutable_evaluation()->mutable_env());
}

bool ChoosesAgent(std::string_view assignment) {
  return absl::ConsumePrefix(&assignment, "agent=") &&
         v1::AgentSpec::descriptor()->FindFieldByName(assignment) != nullptr;
}

absl::StatusOr<v1::ExperimentSpec> Resolve(v1::ExperimentSpec spec,
                                           std::vector<std::string> overrides,
                                           const ExtraCheck& check, Origins origins) {
  // The choice of agent goes first, or it would drop earlier overrides of that agent's settings.
  std::ranges::stable_partition(overrides, ChoosesAgent);
  for (const std::string& assignment : overrides) {
    DW_RETURN_IF_ERROR(ApplyOverride(assignment, spec, origins));
  }
  ApplyPresets(spec);
  FitShardsToRanks(spec);
  ApplyDefaults(spec);
  MakePathsAbsolute(spec);
  DW_RETURN_IF_ERROR(origins.Locate(Validate(spec)));
  if (std::ssize(ToJson(spec)) > kLargestStoredConfig) {
    return InvalidArgument("the experiment is larger than ", FormatBytes(kLargestStoredConfig),
                           ", with its aliases expanded and its overrides applied");
  }
  if (check) DW_RETURN_IF_ERROR(origins.Locate(check(spec)));
  return spec;
}

}  // namespace

absl::StatusOr<v1::ExperimentSpec> LoadExperiment(const Path& file,
                                                  const std::vector<std::string>& overrides,
                                                  const ExtraCheck& check) {
  const RunDirectory run(absolute(file).parent_path());
  if (file.filename() == run.config().filename() && run.CheckHoldsRun().ok()) {
    DW_ASSIGN_OR_RETURN(const std::string text, ReadStoredSettings(run, Purpose::kResuming));
    std::vector<std::string> all = OverridesForPickleOf(run);
    all.insert(all.end(), overrides.begin(), overrides.end());
    return ParseStoredExperiment(text, file.string(), all, check);
  }
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, 0, kLargestConfig + 1));
  return ParseExperiment(text, file.string(), overrides, check);
}

absl::StatusOr<v1::ExperimentSpec> ParseStoredExperiment(const std::string& text,
                                                         const std::string& name,
                                                         const std::vector<std::string>& overrides,
                                                         const ExtraCheck& check) {
  v1::ExperimentSpec spec;
  spec.set_settings_version(kFirstSettingsVersion);
  Origins origins;
  DW_RETURN_IF_ERROR(ApplyYaml(text, name, spec, origins, /*is_stored=*/true));
  return Resolve(std::move(spec), overrides, check, std::move(origins));
}

void Migrate(v1::ExperimentSpec& stored) {
  if (!stored.has_settings_version()) stored.set_settings_version(kFirstSettingsVersion);
  ApplyPresets(stored);
  ApplyDefaults(stored);
}

absl::StatusOr<v1::ExperimentSpec> ParseExperiment(const std::string& text, const std::string& name,
                                                   const std::vector<std::string>& overrides,
                                                   const ExtraCheck& check) {
  v1::ExperimentSpec spec;
  Origins origins;
  DW_RETURN_IF_ERROR(ApplyYaml(text, name, spec, origins));
  return Resolve(std::move(spec), overrides, check, std::move(origins));
}

absl::StatusOr<v1::ExperimentSpec> ResolveExperiment(v1::ExperimentSpec spec,
                                                     const std::vector<std::string>& overrides,
                                                     const ExtraCheck& check) {
  return Resolve(std::move(spec), overrides, check, {});
}

absl::StatusOr<v1::ReplaySpec> ResolveReplay(const std::vector<std::string>& overrides) {
  v1::ExperimentSpec spec;
  Origins origins;
  for (const std::string& assignment : overrides)
    DW_RETURN_IF_ERROR(ApplyOverride(assignment, spec, origins));
  ApplyDefaults(spec);
  DW_RETURN_IF_ERROR(CheckBounds(spec));
  return spec.replay();
}

}  // namespace dreamweir::config
