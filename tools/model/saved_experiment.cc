#include "tools/model/saved_experiment.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/env_settings.h"
#include "common/config/schema/free_form.h"
#include "common/config/stored/saved_model.h"
#include "common/config/yaml/reader.h"
#include "common/data/space_proto.h"
#include "common/envs/make_env.h"
#include "common/formats/encoder_file.h"
#include "common/storage/object_folder.h"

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

// Returns the settings of the environment that the user gave on the command line.
v1::EnvSpec GivenEnv(const std::vector<std::string>& overrides) {
  v1::ExperimentSpec given;
  config::Origins origins;
  for (const std::string& assignment : overrides)
    config::ApplyOverride(assignment, given, origins).IgnoreError();
  return config::EvaluationEnvOf(given);
}

// A checkpoint lies one level below its run.
RunDirectory RunOf(const Path& source) {
  return RunDirectory(is_directory(source) ? source : absolute(source).parent_path().parent_path());
}

}  // namespace

absl::StatusOr<v1::ExperimentSpec> SavedSpec(const ModelOptions& options, const Weights& model,
                                             std::vector<std::string> defaults) {
  const std::vector<std::string> pickle = config::OverridesForPickleOf(RunOf(options.source));
  // Only an export's settings are JSON, and it lies in no run.
  if (!model.settings.starts_with('{'))
    defaults.insert(defaults.end(), pickle.begin(), pickle.end());
  DW_ASSIGN_OR_RETURN(v1::ExperimentSpec spec,
                      config::ParseStoredExperiment(model.settings, options.source, defaults));
  if (!HasOwnSettings(options.source)) {
    const auto distrust = [&](v1::EnvSpec& env) {
      env.clear_python();
      if (!options.trust_env) env.clear_pickle();
    };
    distrust(*spec.mutable_env());
    if (spec.evaluation().has_env()) distrust(*spec.mutable_evaluation()->mutable_env());
  }
  return config::ResolveExperiment(std::move(spec), options.overrides);
}

absl::StatusOr<v1::ExperimentSpec> SavedEvaluationSpec(const ModelOptions& options,
                                                       const Weights& model,
                                                       const std::vector<std::string>& defaults) {
  ModelOptions as_saved = options;
  as_saved.overrides.clear();
  DW_ASSIGN_OR_RETURN(v1::ExperimentSpec spec, SavedSpec(as_saved, model, defaults));
  DW_ASSIGN_OR_RETURN(spec,
                      config::ResolveExperiment(config::ForEvaluation(spec), options.overrides));
  return config::ForEvaluation(std::move(spec));
}

absl::Status CheckMayMakeEnv(const ModelOptions& options, const v1::ExperimentSpec& spec) {
  if (options.trust_env || HasOwnSettings(options.source)) return absl::OkStatus();
  const v1::EnvSpec given = GivenEnv(options.overrides);
  const std::string& id = spec.env().id();
  const bool is_remote = id.starts_with(envs::kRemote);
  const bool names_module =
      id.starts_with(envs::kPython) || (id.starts_with(envs::kGymnasium) &&
                                        id.find(':', envs::kGymnasium.size()) != std::string::npos);
  if ((is_remote || names_module) && given.id() != id) {
    return absl::PermissionDeniedError(
        absl::StrCat(options.source, " has the env.id ", id, ", which would ",
                     is_remote ? "call that server" : "import that module and so run its code",
                     ". If you agree to that, add --trust-env; or give an env.id of your own"));
  }
  const std::string wrappers = config::FormatFreeForm(spec.env().wrappers());
  if (spec.env().wrappers().values().empty() ||
      wrappers == config::FormatFreeForm(given.wrappers()))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(options.source, " has the env.wrappers ", Abridge(wrappers, 200),
                   ", which would run that code. If you agree to that, add --trust-env"));
}

absl::StatusOr<Weights> ReadModel(const ModelOptions& options) {
  if (!options.best) return config::ReadSavedModel(options.source);
  const RunDirectory run(options.source);
  if (storage::IsUrl(options.source)) return config::ReadSavedModel(run.best_model());
  DW_RETURN_IF_ERROR(Annotate(run.CheckHoldsRun(), "--best needs a run's directory"));
  if (!Exists(run.best_model()))
    return absl::NotFoundError(options.source + " has no best weights, since none were evaluated");
  return config::ReadSavedModel(run.best_model());
}

absl::StatusOr<Spaces> SavedSpaces(const ModelOptions& options, const Weights& model) {
  Spaces spaces;
  if (model.spaces.empty()) {
    DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec spec, SavedSpec(options, model));
    DW_RETURN_IF_ERROR(CheckMayMakeEnv(options, spec));
    DW_ASSIGN_OR_RETURN(const auto env, envs::MakeEnv(spec.env(), {}));
    spaces = env->spaces();
  } else {
    DW_ASSIGN_OR_RETURN(spaces, Annotate(SpacesFromJson(model.spaces), options.source));
  }
  DW_ASSIGN_OR_RETURN(spaces.encoder, Annotate(FindEncoderGraph(model.arrays), options.source));
  if (spaces.encoder != nullptr)
    DW_RETURN_IF_ERROR(Annotate(CheckEncoderFits(spaces.encoder->graph, spaces), options.source));
  return spaces;
}

}  // namespace dreamweir::cli
