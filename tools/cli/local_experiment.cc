#include "tools/cli/local_experiment.h"

#include "common/base/status.h"
#include "common/config/command_line.h"
#include "common/config/stored/saved_model.h"
#include "common/envs/make_env.h"
#include "common/formats/dataset.h"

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

}  // namespace

absl::StatusOr<LocalExperiment> LoadLocally(const ConfigOptions& options,
                                            const std::string& run_dir) {
  LocalExperiment local;
  DW_ASSIGN_OR_RETURN(local.spec,
                      config::LoadFromCommandLine(options.config, OverridesOf(options, run_dir),
                                                  envs::CheckWithEnv(local.env)));
  if (!run_dir.empty() && !RunDirectory(run_dir).checkpoints().empty()) return local;
  if (const std::string& dataset = local.spec.replay().preload(); !dataset.empty()) {
    DW_RETURN_IF_ERROR(Annotate(
        ReadDataset(dataset, local.env.spaces, [](const Arrays&) { return absl::OkStatus(); }),
        "replay.preload"));
  }
  if (!local.spec.init_from().empty())
    DW_RETURN_IF_ERROR(
        Annotate(config::ReadSavedWeights(local.spec.init_from()).status(), "init_from"));
  return local;
}

}  // namespace dreamweir::cli
