#include "tools/model/saved_experiment.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/status.h"
#include "common/config/yaml/reader.h"
#include "common/data/space_proto.h"
#include "common/envs/make_env.h"

namespace dreamweir::cli {
namespace {

bool IsOwnRun(const Path& source) {
  struct stat status{};
  return stat(source.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid();
}

// A checkpoint has no settings of its own, and takes those of the run that it lies in.
bool HasOwnSettings(const Path& source) {
  if (is_directory(source)) return IsOwnRun(source);
  const absl::StatusOr<Weights> file = ReadWeights(source);
  return file.ok() && file->settings.empty() && IsOwnRun(absolute(source).parent_path());
}

bool GivesEnvId(const std::vector<std::string>& overrides) {
  v1::ExperimentSpec given;
  config::Origins origins;
  for (const std::string& assignment : overrides)
    config::ApplyOverride(assignment, given, origins).IgnoreError();
  return given.env().has_id();
}

}  // namespace

absl::StatusOr<v1::ExperimentSpec> SavedSpec(const ModelOptions& options, const Weights& model,
                                             std::vector<std::string> defaults) {
  if (!HasOwnSettings(options.source)) defaults.emplace_back("env.python=null");
  defaults.insert(defaults.end(), options.overrides.begin(), options.overrides.end());
  return config::ParseStoredExperiment(model.settings, options.source, defaults);
}

absl::Status CheckMayMakeEnv(const ModelOptions& options, const v1::ExperimentSpec& spec) {
  const std::string& id = spec.env().id();
  const bool is_remote = id.starts_with(envs::kRemote);
  const bool names_module = id.starts_with(envs::kGymnasium) &&
                            id.find(':', envs::kGymnasium.size()) != std::string::npos;
  if (!(is_remote || names_module) || options.trust_env || GivesEnvId(options.overrides) ||
      HasOwnSettings(options.source))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(options.source, " has the env.id ", id, ", which would ",
                   is_remote ? "call that server" : "import that module and so run its code",
                   ". If you agree to that, add --trust-env; or give an env.id of your own"));
}

absl::StatusOr<Spaces> SavedSpaces(const ModelOptions& options, const Weights& model) {
  if (!model.spaces.empty()) return Annotate(SpacesFromJson(model.spaces), options.source);
  DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec spec, SavedSpec(options, model));
  DW_RETURN_IF_ERROR(CheckMayMakeEnv(options, spec));
  DW_ASSIGN_OR_RETURN(const auto env, envs::MakeEnv(spec.env(), {}));
  return env->spaces();
}

}  // namespace dreamweir::cli
