#include "services/coordinator/experiments/admission.h"

#include "common/base/status.h"
#include "common/config/checks/validation.h"
#include "common/config/env_settings.h"
#include "common/config/experiment.h"
#include "common/config/schema/parts.h"
#include "common/config/stored/resuming.h"
#include "common/config/stored/stored_settings.h"
#include "common/data/space_proto.h"
#include "common/encoders/exporter.h"
#include "common/envs/make_env.h"
#include "common/formats/dataset.h"
#include "common/formats/spawns.h"
#include "common/run/summary.h"
#include "common/storage/mirror.h"

namespace dreamweir::coordinator {
namespace {

bool HasCheckpoints(const RunDirectory& run) {
  return !run.checkpoints().empty() || !run.dream().checkpoints().empty();
}

absl::Status CheckInputs(const v1::StoredExperiment& experiment, const RunDirectory& run) {
  const v1::ExperimentSpec& spec = experiment.spec();
  if (!spec.dream().spawn().empty() && !storage::IsUrl(spec.dream().spawn())) {
    DW_ASSIGN_OR_RETURN(const Spaces spaces, FromProto(experiment.spaces()));
    DW_RETURN_IF_ERROR(ReadSpawns(spec.dream(), spaces).status());
  }
  if (HasCheckpoints(run)) return absl::OkStatus();
  for (const auto& [key, path] :
       {std::pair{"init_from", spec.init_from()}, {"dream.init_from", spec.dream().init_from()}}) {
    if (storage::IsUrl(path)) {
      DW_RETURN_IF_ERROR(Annotate(storage::CheckExists(path), key));
    } else if (!path.empty() && !Exists(path)) {
      return absl::NotFoundError(absl::StrCat(key, ": ", path, " does not exist"));
    }
  }
  const std::string& dataset = spec.replay().preload();
  if (dataset.empty()) return absl::OkStatus();
  return Annotate(
      storage::IsUrl(dataset) ? storage::CheckExists(dataset) : ListDataset(dataset).status(),
      "replay.preload");
}

}  // namespace

absl::StatusOr<SharedEncoder> ChooseEncoder(const v1::ExperimentSpec& spec,
                                            const config::EnvFacts& env, SharedEncoder given,
                                            const std::optional<RunDirectory>& run,
                                            bool may_run_code) {
  if (config::EncoderOf(spec).empty()) {
    if (given != nullptr) return InvalidArgument("an encoder was sent, but the agent names none");
    return nullptr;
  }
  // Admit() names a setting that has changed, which says more than a missing file does.
  if (run && Exists(run->config())) {
    if (const auto before = config::LoadExperiment(run->config()); before.ok())
      DW_RETURN_IF_ERROR(config::CheckResumable(*before, spec));
  }
  if (run && (!run->checkpoints().empty() || (given == nullptr && config::HoldsEncoder(*run)))) {
    DW_ASSIGN_OR_RETURN(given, config::ReadStoredEncoder(*run));
  }
  const bool knows_spaces = !env.spaces.observations.empty();
  if (given == nullptr && knows_spaces && may_run_code) return encoders::ExportEncoder(spec, env);
  if (given == nullptr) {
    return InvalidArgument(
        "the coordinator cannot export this experiment's encoder; submit it with ",
        "`dreamweir submit`, which exports it on your machine");
  }
  if (knows_spaces) DW_RETURN_IF_ERROR(CheckEncoderFits(given->graph, env.spaces));
  return given;
}

config::EnvFacts FactsOf(const v1::StoredExperiment& experiment) {
  config::EnvFacts env{FromProto(experiment.spaces()).value_or(Spaces()), experiment.env_memory()};
  if (experiment.has_encoder())
    env.spaces.encoder = std::make_shared<UserEncoder>(UserEncoder{experiment.encoder()});
  return env;
}

bool NamesCode(const v1::ExperimentSpec& spec) {
  return std::ranges::any_of(
      std::array{spec.env(), config::EvaluationEnvOf(spec)}, [](const v1::EnvSpec& env) {
        const bool is_registered = env.id().starts_with(envs::kGymnasium) &&
                                   env.id().find(':', envs::kGymnasium.size()) == std::string::npos;
        return !envs::IsBuiltIn(env) &&
               (!is_registered || !env.python().empty() || !env.wrappers().values().empty());
      });
}

double MemoryOf(const v1::StoredExperiment& experiment) {
  if (!experiment.has_spaces()) return 0;
  return config::EstimateMemory(experiment.spec(), FactsOf(experiment)).total();
}

absl::StatusOr<v1::ExperimentStatus> Admit(const v1::StoredExperiment& experiment,
                                           const RunDirectory& run, bool sees_inputs) {
  if (sees_inputs) {
    if (experiment.has_spaces())
      DW_RETURN_IF_ERROR(config::CheckRunsHere(experiment.spec(), FactsOf(experiment)));
    DW_RETURN_IF_ERROR(CheckInputs(experiment, run));
  }
  if (!run.CheckHoldsRun().ok()) {
    if (!Exists(run.config()) && !Exists(run.metrics())) return v1::ExperimentStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        run.root().string(), " is no run directory, for it has no summary.json, yet it ",
        "holds files that a run would write over; choose another"));
  }
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status, ReadSummary(run));
  // Without its settings, a run still refuses weights of another shape.
  if (const auto before = config::LoadExperiment(run.config()); before.ok())
    DW_RETURN_IF_ERROR(config::CheckResumable(*before, experiment.spec()));
  if (experiment.has_spaces()) DW_RETURN_IF_ERROR(CheckSpacesOfRun(experiment.spaces(), run));
  return status;
}

absl::Status CheckSpacesOfRun(const v1::Spaces& spaces, const RunDirectory& run) {
  // The checkpoints of a run in object storage need not be here.
  const bool has_trained_elsewhere =
      Exists(run.root() / storage::Mirror::kRecord) &&
      ReadSummary(run).value_or(v1::ExperimentStatus()).updates() > 0;
  if (!HasCheckpoints(run) && !has_trained_elsewhere) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(const Spaces now, FromProto(spaces));
  const absl::StatusOr<Spaces> before = config::ReadStoredSpaces(run);
  return before.ok() ? CheckSameSpaces(now, *before) : absl::OkStatus();
}

}  // namespace dreamweir::coordinator
