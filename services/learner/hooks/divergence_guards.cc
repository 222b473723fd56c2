#include "services/learner/hooks/divergence_guards.h"

#include <absl/strings/str_cat.h>

#include "common/base/status.h"

namespace dreamweir::learner {

absl::Status MostlySkippedGuard::AfterUpdate(const Progress& progress) {
  updates_ += progress.stats.updates;
  skipped_ += progress.stats.skipped;
  return absl::OkStatus();
}

absl::Status MostlySkippedGuard::OnFinish(const Progress& progress) {
  DW_RETURN_IF_ERROR(AfterUpdate(progress));
  if (2 * skipped_ <= updates_) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(
      "training diverged: ", skipped_, " of ", updates_,
      " updates were skipped, since their gradients were not finite. Are the rewards, the "
      "observations or the learning rate too large?"));
}

absl::Status SkippedInARowGuard::AfterUpdate(const Progress& progress) {
  const UpdateStats& stats = progress.stats;
  skipped_ = stats.skipped == stats.updates ? skipped_ + stats.skipped : 0;
  if (skipped_ < kMostSkipped) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat("training diverged: the gradients of ", skipped_,
                                            " updates in a row were not finite"));
}

}  // namespace dreamweir::learner
