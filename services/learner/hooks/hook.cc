#include "services/learner/hooks/hook.h"

#include "common/base/status.h"

namespace dreamweir::learner {

absl::StatusOr<Weights> HookContext::Snapshot(WeightSet set, const Progress& progress) const {
  Weights weights = Labelled(progress);
  weights.arrays = CopyWeights(set);
  DW_RETURN_IF_ERROR(CheckFinite(weights));
  return weights;
}

absl::Status HookContext::Send(v1::Topic topic, WeightSet set, const Progress& progress) {
  DW_ASSIGN_OR_RETURN(Weights weights, Snapshot(set, progress));
  Publish(topic, std::move(weights));
  return absl::OkStatus();
}

Weights HookContext::Labelled(const Progress& progress) {
  return {.updates = progress.updates,
          .env_steps = progress.env_steps,
          .dream_steps = progress.dream_steps};
}

}  // namespace dreamweir::learner
