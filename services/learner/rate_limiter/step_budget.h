// The policies by which a RateLimiter ties a loop's updates to its actors' steps.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::learner {

// Says how far the actors may go, and when the learner may update. All steps count from the start
// of the run, across resumes. It is not thread-safe.
class StepBudget {
 public:
  explicit StepBudget(double steps_needed) : steps_needed_(steps_needed) {}
  virtual ~StepBudget() = default;

  // Returns the steps beyond which no lease begins. A `round` is one chunk from every actor.
  virtual double MaxSteps(double round) const = 0;
  // Returns whether the learner may update, once so many `steps` are collected.
  virtual bool UpdateIsDue(double steps) const = 0;
  // Returns whether the run may end at its limit of `steps`, because no update is owed for them.
  virtual bool IsSettled(double /*steps*/) const { return true; }

  virtual void CountUpdate() {}
  // Takes it that so many `updates` after the prefill were made before a resume.
  virtual void SkipPaidUpdates(int64_t /*updates*/) {}
  // Hears that the queue has `waiting` unreserved sequences, after so many `steps`.
  virtual void OnQueueLength(int64_t /*steps*/, int64_t /*waiting*/) {}
  // Hears that replay held no sequence after `steps`, and excuses the updates owed for those.
  void OnReplayEmpty(int64_t steps) { RaiseStepsNeeded(static_cast<double>(steps + 1)); }

  // Returns the steps that the next update needs, or that would fill the queue.
  double steps_needed() const { return steps_needed_; }

 protected:
  void RaiseStepsNeeded(double steps) { steps_needed_ = std::max(steps_needed_, steps); }

  double steps_needed_;
};

// Describes what a loop has behind it when its learner starts.
struct BudgetStart {
  int64_t steps = 0;
  int64_t stored_rows = 0;   // Replay still has these, so they count towards the prefill.
  int64_t free_updates = 0;  // So many updates need no more steps than the very first does.
};

// Chooses the policy for a loop's settings: offline, queue, unlimited ratio, or replay.ratio.
std::unique_ptr<StepBudget> MakeStepBudget(const v1::ExperimentSpec& spec,
                                           const BudgetStart& start);

}  // namespace dreamweir::learner
