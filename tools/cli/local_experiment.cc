#include "tools/cli/local_experiment.h"

#include "common/base/status.h"
#include "common/config/command_line.h"
#include "common/config/schema/parts.h"
#include "common/config/stored/saved_model.h"
#include "common/config/stored/stored_settings.h"
#include "common/data/space_proto.h"
#include "common/envs/builtin/registry.h"
#include "common/envs/make_env.h"
#include "common/formats/dataset.h"
#include "common/storage/mirror.h"

namespace dreamweir::cli {
namespace {

// The config that began a run must mean the same when it resumes that run, under a later release
// too.
std::vector<std::string> OverridesOf(const ConfigOptions& options, const std::string& run_dir) {
  std::vector<std::string> overrides = options.overrides;
  if (run_dir.empty()) return overrides;
  if (const auto run = config::LoadExperiment(RunDirectory(run_dir).config()); run.ok())
    overrides.insert(overrides.begin(), absl::StrCat("settings_version=", run->settings_version()));
  return overrides;
}

// A run goes on with the encoder that it has stored, and needs none of the user's code. But a
// factory that the user has passed once more must not be ignored if it has changed.
absl::StatusOr<SharedEncoder> EncoderToResume(const LocalExperiment& local, const RunDirectory& run,
                                              const std::string& pickle) {
  if (config::EncoderOf(local.spec).empty() || !config::HoldsEncoder(run)) return nullptr;
  DW_ASSIGN_OR_RETURN(SharedEncoder stored, config::ReadStoredEncoder(run));
  if (pickle.empty()) return stored;
  DW_ASSIGN_OR_RETURN(const SharedEncoder given,
                      encoders::ExportEncoder(local.spec, local.env, {.pickle = pickle}));
  if (ComputesTheSame(*stored, *given)) return stored;
  return InvalidArgument("the encoder is not the one that ", run.root().string(),
                         " was trained with. Leave it out to resume with that one, or start a new "
                         "run");
}

}  // namespace

absl::StatusOr<LocalExperiment> LoadLocally(const ConfigOptions& options,
                                            const std::string& run_dir,
                                            const std::string& encoder_pickle) {
  LocalExperiment local;
  DW_ASSIGN_OR_RETURN(local.spec,
                      config::LoadFromCommandLine(options.config, OverridesOf(options, run_dir),
                                                  envs::CheckWithEnv(local.env)));
  if (!run_dir.empty() && !RunDirectory(run_dir).checkpoints().empty()) {
    DW_ASSIGN_OR_RETURN(local.env.spaces.encoder,
                        EncoderToResume(local, RunDirectory(run_dir), encoder_pickle));
    return local;
  }
  // What is in object storage is downloaded only by the worker that reads it.
  if (const std::string& dataset = local.spec.replay().preload(); storage::IsUrl(dataset)) {
    DW_RETURN_IF_ERROR(Annotate(storage::CheckExists(dataset), "replay.preload"));
  } else if (!dataset.empty()) {
    DW_RETURN_IF_ERROR(Annotate(
        ReadDataset(dataset, local.env.spaces, [](const Arrays&) { return absl::OkStatus(); }),
        "replay.preload"));
  }
  if (const std::string& source = local.spec.init_from(); !source.empty()) {
    DW_RETURN_IF_ERROR(Annotate(storage::IsUrl(source) ? storage::CheckExists(source)
                                                       : config::ReadSavedWeights(source).status(),
                                "init_from"));
  }
  DW_ASSIGN_OR_RETURN(local.env.spaces.encoder,
                      EncoderToStart(local, options.config, {.pickle = encoder_pickle}, run_dir));
  return local;
}

config::ExtraCheck CheckToSubmit(config::EnvFacts& env) {
  return [&env](const v1::ExperimentSpec& spec) {
    // An encoder is exported here, where its code is, and for that its observations must be known.
    if (!config::EncoderOf(spec).empty()) return envs::CheckWithEnv(env)(spec);
    // Any other environment is the coordinator's to check, with its own interpreter.
    return envs::IsBuiltIn(spec.env()) ? envs::CheckWithBuiltInEnv(spec) : absl::OkStatus();
  };
}

absl::StatusOr<SharedEncoder> EncoderToStart(const LocalExperiment& local, const Path& config,
                                             const encoders::ExportOptions& options,
                                             const Path& run_dir) {
  if (config::EncoderOf(local.spec) == encoders::kPickled && options.pickle.empty()) {
    for (const Path& run : {run_dir, config.empty() ? config : absolute(config).parent_path()}) {
      if (run.empty() || !config::HoldsEncoder(RunDirectory(run))) continue;
      DW_ASSIGN_OR_RETURN(SharedEncoder stored, config::ReadStoredEncoder(RunDirectory(run)));
      DW_RETURN_IF_ERROR(CheckEncoderFits(stored->graph, local.env.spaces));
      return stored;
    }
  }
  return encoders::ExportEncoder(local.spec, local.env, options);
}

std::string ExplainInputs(const Spaces& spaces) {
  if (spaces.encoder == nullptr) return ExplainSpaces(spaces);
  return ExplainSpaces(spaces) + "\n" + DescribeEncoder(spaces.encoder->graph);
}

}  // namespace dreamweir::cli
