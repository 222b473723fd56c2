#include "tools/cli/local_experiment.h"

#include "common/base/status.h"
#include "common/bridge/environments.h"
#include "common/data/dataset.h"
#include "common/telemetry/saved_model.h"

namespace dreamweir::cli {

absl::StatusOr<LocalExperiment> LoadLocally(const Options& options) {
  LocalExperiment local;
  DW_ASSIGN_OR_RETURN(local.spec, config::LoadExperiment(options.config, options.overrides,
                                                         bridge::CheckWithEnv(local.spaces)));
  if (!options.run_dir.empty() && !RunDirectory(options.run_dir).checkpoints().empty())
    return local;
  if (const std::string& dataset = local.spec.replay().preload(); !dataset.empty()) {
    DW_RETURN_IF_ERROR(
        Annotate(ReadDataset(dataset, local.spaces, [](const Arrays&) { return absl::OkStatus(); }),
                 "replay.preload"));
  }
  if (!local.spec.init_from().empty())
    DW_RETURN_IF_ERROR(
        Annotate(telemetry::ReadSavedWeights(local.spec.init_from()).status(), "init_from"));
  return local;
}

}  // namespace dreamweir::cli
