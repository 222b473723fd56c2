#include "services/learner/rate_limiter/step_budget.h"

#include <cmath>
#include <limits>

namespace dreamweir::learner {
namespace {

// Holds both sides to replay.ratio. Actors may be one update and one round ahead of what the
// learner needs, so that both can work at once.
class RatioBudget final : public StepBudget {
 public:
  RatioBudget(const v1::ExperimentSpec& spec, double steps_needed, int64_t free_updates)
      : StepBudget(steps_needed),
        prefill_(static_cast<double>(spec.replay().prefill())),
        steps_per_update_(1.0 * spec.learners().batch_size() * spec.learners().sequence_length() /
                          spec.replay().ratio()),
        free_updates_(free_updates) {}

  double MaxSteps(double round) const override {
    return steps_needed_ + (steps_per_update_ + round);
  }
  bool UpdateIsDue(double steps) const override { return steps >= steps_needed_; }
  bool IsSettled(double steps) const override { return !UpdateIsDue(steps); }

  void CountUpdate() override {
    if (free_updates_ > 0) {
      --free_updates_;
    } else {
      steps_needed_ += steps_per_update_;
    }
  }

  void SkipPaidUpdates(int64_t updates) override {
    RaiseStepsNeeded(prefill_ + steps_per_update_ * static_cast<double>(updates));
  }

 private:
  const double prefill_;
  const double steps_per_update_;
  int64_t free_updates_;
};

// After the prefill, neither side waits for the other.
class UnlimitedBudget final : public StepBudget {
 public:
  using StepBudget::StepBudget;

  double MaxSteps(double /*round*/) const override {
    return std::numeric_limits<double>::infinity();
  }
  bool UpdateIsDue(double steps) const override { return steps >= steps_needed_; }
};

// Actors get the queue's free space, and the learner updates whenever it has a batch.
class QueueBudget final : public StepBudget {
 public:
  QueueBudget(const v1::ExperimentSpec& spec, int64_t steps)
      : StepBudget(static_cast<double>(steps)),
        sequences_(int64_t{spec.replay().queue_batches()} * spec.learners().batch_size()),
        sequence_length_(spec.learners().sequence_length()) {}

  double MaxSteps(double /*round*/) const override { return steps_needed_; }
  bool UpdateIsDue(double /*steps*/) const override { return true; }

  void OnQueueLength(int64_t steps, int64_t waiting) override {
    steps_needed_ = static_cast<double>(steps + (sequences_ - waiting) * sequence_length_);
  }

 private:
  const int64_t sequences_;
  const int64_t sequence_length_;
};

// Without actors, the learner trains on its dataset until some other limit ends the run.
class OfflineBudget final : public StepBudget {
 public:
  using StepBudget::StepBudget;

  double MaxSteps(double /*round*/) const override { return 0; }
  bool UpdateIsDue(double /*steps*/) const override { return true; }
  bool IsSettled(double /*steps*/) const override { return false; }
};

}  // namespace

std::unique_ptr<StepBudget> MakeStepBudget(const v1::ExperimentSpec& spec,
                                           const BudgetStart& start) {
  const auto prefilled = static_cast<double>(
      start.steps + std::max<int64_t>(0, spec.replay().prefill() - start.stored_rows));
  if (spec.actors().count() == 0) return std::make_unique<OfflineBudget>(prefilled);
  if (spec.replay().selector() == "queue") return std::make_unique<QueueBudget>(spec, start.steps);
  if (std::isinf(spec.replay().ratio())) return std::make_unique<UnlimitedBudget>(prefilled);
  return std::make_unique<RatioBudget>(spec, prefilled, start.free_updates);
}

}  // namespace dreamweir::learner
