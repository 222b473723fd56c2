#pragma once

#include <functional>
#include <future>

#include "common/base/waiting.h"
#include "services/learner/hooks/hook.h"

namespace dreamweir::learner {

// Writes checkpoints on another thread. If a new run's first one fails, so does the run: a disk or
// a memory that will not do should show at once. A later failure is only a warning.
class Checkpointer final : public Hook {
 public:
  // It returns Aborted if another learner has taken over the run, which ends this one.
  using Writer = std::function<absl::Status(const Weights& state)>;

  // `context` must outlive it. A run that is `resumed` has a checkpoint already.
  Checkpointer(HookContext& context, Writer write, absl::Duration period, bool resumed)
      : context_(context), write_(std::move(write)), period_(period), has_checkpoint_(resumed) {}

  // Returns true once in each period, but not during a write. The ranks must agree on the moment,
  // so it is the caller who then calls Begin.
  bool IsDue() { return !writing_.valid() && period_.Due(); }
  // Copies the state, and starts to write it.
  absl::Status Begin(const Progress& progress);

  absl::Status OnStart(const Progress& progress) override { return Begin(progress); }
  absl::Status AfterUpdate(const Progress& progress) override;
  // Writes the last checkpoint, and waits for it.
  absl::Status OnFinish(const Progress& progress) override;

 private:
  HookContext& context_;
  const Writer write_;
  Every period_;
  bool has_checkpoint_;
  prometheus::Counter& failures_ = context_.metrics().Counter(
      "learner_failed_checkpoints_total", "Checkpoints that could not be written in time.");
  absl::Time deadline_ = absl::InfiniteFuture();
  std::future<absl::Status> writing_;
};

}  // namespace dreamweir::learner
