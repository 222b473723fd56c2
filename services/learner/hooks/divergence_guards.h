#pragma once

#include "services/learner/hooks/hook.h"

namespace dreamweir::learner {

// Fails a run at its end if most updates of this start were skipped. It must come before the
// Checkpointer, or a resume would find the budget spent, and succeed.
class MostlySkippedGuard final : public Hook {
 public:
  absl::Status AfterUpdate(const Progress& progress) override;
  absl::Status OnFinish(const Progress& progress) override;

 private:
  int64_t updates_ = 0;
  int64_t skipped_ = 0;
};

// Fails a run once kMostSkipped updates in a row were skipped. The weights are still sound then.
class SkippedInARowGuard final : public Hook {
 public:
  static constexpr int64_t kMostSkipped = 50;

  absl::Status AfterUpdate(const Progress& progress) override;
  absl::Status OnFinish(const Progress& progress) override { return AfterUpdate(progress); }

 private:
  int64_t skipped_ = 0;
};

}  // namespace dreamweir::learner
