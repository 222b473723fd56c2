#include "services/learner/hooks/hook.h"

#include <absl/strings/str_cat.h>

namespace dreamweir::learner {

absl::StatusOr<Weights> HookContext::Snapshot(WeightSet set, const Progress& progress) const {
  Arrays arrays = CopyWeights(set);
  for (const auto& [name, array] : arrays) {
    if (!FindNonFinite(array)) continue;
    return absl::OutOfRangeError(absl::StrCat("training diverged: ", name, " is not finite after ",
                                              progress.updates, " updates"));
  }
  return Weights{.arrays = std::move(arrays),
                 .updates = progress.updates,
                 .env_steps = progress.env_steps,
                 .dream_steps = progress.dream_steps};
}

}  // namespace dreamweir::learner
