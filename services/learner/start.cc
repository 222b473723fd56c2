#include "services/learner/start.h"

#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/data/checkpoints.h"
#include "common/telemetry/saved_model.h"

namespace dreamweir::learner {
namespace {

absl::Status TakeWeights(const Path& source, const agents::Trainer& trainer) {
  DW_ASSIGN_OR_RETURN(const Weights weights, telemetry::ReadSavedWeights(source));
  const bool exported = !weights.settings.empty();
  DW_RETURN_IF_ERROR(
      nn::Load(weights.arrays, exported ? trainer.policy_weights() : trainer.model_weights()));
  spdlog::info("starting from {} of {}", exported ? "the policy" : "all networks", source.string());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Start> Restore(const v1::ExperimentSpec& spec, const RunDirectory& run,
                              const agents::Trainer& trainer, nn::Collective& ranks) {
  const Tensor counters = torch::zeros(3, torch::kInt64);
  if (ranks.rank() == 0) {
    DW_ASSIGN_OR_RETURN(const std::optional<Weights> saved, ReadNewestCheckpoint(run));
    if (saved) {
      DW_RETURN_IF_ERROR(Annotate(nn::Load(saved->arrays, trainer.state()), "the checkpoint"));
      counters.copy_(torch::tensor({saved->updates, saved->env_steps, int64_t{1}}));
      spdlog::info("resuming at {} steps and {} updates", saved->env_steps, saved->updates);
    } else if (!spec.init_from().empty()) {
      DW_RETURN_IF_ERROR(Annotate(TakeWeights(spec.init_from(), trainer), "init_from"));
    }
  }
  ranks.CopyFromFirstRank(counters);
  for (const auto& [name, tensor] : trainer.state()) ranks.CopyFromFirstRank(tensor);
  const int64_t* values = counters.const_data_ptr<int64_t>();
  return Start{values[0], values[1], values[2] != 0};
}

}  // namespace dreamweir::learner
