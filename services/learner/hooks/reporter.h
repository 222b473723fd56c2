#pragma once

#include "common/base/waiting.h"
#include "common/config/loop_plan.h"
#include "services/learner/hooks/hook.h"

namespace dreamweir::learner {

// Tells the coordinator and Prometheus of the loop's counters and of the means of its metrics.
class Reporter final : public Hook {
 public:
  // `context` and `loop` must outlive it.
  Reporter(HookContext& context, const config::LoopPlan& loop) : context_(context), loop_(loop) {}

  absl::Status OnStart(const Progress& progress) override;
  absl::Status AfterUpdate(const Progress& progress) override;
  // The coordinator takes this last report to mean that the last checkpoint is written.
  absl::Status OnFinish(const Progress& progress) override;

 private:
  void Count(const Progress& progress);
  void Report(const Progress& progress);

  HookContext& context_;
  const config::LoopPlan& loop_;
  Every period_{absl::Milliseconds(100)};
  int64_t counted_updates_ = 0;
  int64_t counted_steps_ = 0;
  prometheus::Counter& updates_ =
      context_.metrics().Counter("learner_updates_total", "Updates made.");
  prometheus::Counter& skipped_updates_ = context_.metrics().Counter(
      "learner_skipped_updates_total", "Updates whose gradients were not finite.");
  prometheus::Counter& replayed_steps_ = context_.metrics().Counter(
      "learner_replayed_steps_total", "Steps that were trained on, over all ranks.");
  prometheus::Counter& collected_steps_ = context_.metrics().Counter(
      "learner_collected_steps_total", "Steps of its actors that replay has acknowledged.");
};

}  // namespace dreamweir::learner
