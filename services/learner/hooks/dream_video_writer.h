#pragma once

#include <functional>
#include <future>
#include <stop_token>

#include "common/config/loop_plan.h"
#include "services/learner/hooks/hook.h"

namespace dreamweir::learner {

// Has the dream's model filmed once in dream.video_every_updates, on another thread, so that
// training does not wait. A video that fails is a warning.
class DreamVideoWriter final : public Hook {
 public:
  // It writes one video of `model`, and returns the error of the dream against the real rollout.
  using Film =
      std::function<absl::StatusOr<double>(const Weights& model, const std::stop_token& stop)>;

  // `context` must outlive it. The loop's video_every_updates must not be 0.
  DreamVideoWriter(HookContext& context, const config::LoopPlan& loop, Film film)
      : context_(context),
        every_updates_(loop.video_every_updates),
        filmed_period_(loop.is_trained() ? 0 : -1),
        film_(std::move(film)) {}
  ~DreamVideoWriter() override { stop_.request_stop(); }

  absl::Status AfterUpdate(const Progress& progress) override;

 private:
  bool busy() const;
  void Write(const Weights& model) const;

  HookContext& context_;
  const int64_t every_updates_;
  int64_t filmed_period_;  // An untrained model is not filmed, but a frozen one is, once.
  const Film film_;
  std::stop_source stop_;
  std::future<void> filming_;
};

}  // namespace dreamweir::learner
