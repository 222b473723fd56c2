#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "common/config/loop_plan.h"

namespace dreamweir::learner {

// Keeps the real loop within one round of chunks of its dream, and credits it with the steps of the
// final phase as the dream gets to them. It is not thread-safe.
class DreamBudget {
 public:
  // Makes the budget of a loop that leads no dream, which holds nothing back.
  DreamBudget() = default;
  // The actors may always reach `least_steps`, which the model and the spawns need to begin.
  DreamBudget(const config::DreamPacing& pacing, double least_steps)
      : pacing_(pacing),
        least_steps_(least_steps),
        allowed_steps_(std::isinf(pacing.ratio) ? kUnlimited : 0) {}

  double MaxSteps() const { return std::max(allowed_steps_, least_steps_); }
  bool has_final_phase() const { return pacing_.final_phase > 0; }

  // Returns the steps that updates are owed for. They are those collected and, once those are
  // `at_limit`, the final phase so far.
  double CreditedSteps(int64_t steps, bool at_limit) const {
    const int64_t most = steps + (at_limit ? pacing_.final_phase : 0);
    return std::clamp(allowed_steps_, static_cast<double>(steps), static_cast<double>(most));
  }
  // Returns the steps that earn dreams.
  int64_t EarnedSteps(int64_t steps, bool at_limit) const {
    const auto credited = static_cast<int64_t>(CreditedSteps(steps, at_limit));
    return std::max<int64_t>(0, credited - pacing_.unearned_steps);
  }
  // Returns whether the final phase has been credited in full, after a limit of `steps`.
  bool IsOver(int64_t steps) const {
    return !has_final_phase() || allowed_steps_ >= static_cast<double>(steps + pacing_.final_phase);
  }

  void OnDreamSteps(int64_t dream_steps, double round) {
    if (std::isinf(allowed_steps_)) return;
    allowed_steps_ = static_cast<double>(dream_steps) / pacing_.ratio + round +
                     static_cast<double>(pacing_.unearned_steps);
  }
  void RaiseLeastSteps(double steps) { least_steps_ = std::max(least_steps_, steps); }
  void CancelFinalPhase() { pacing_.final_phase = 0; }

 private:
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  config::DreamPacing pacing_;
  double least_steps_ = 0;
  double allowed_steps_ = kUnlimited;
};

}  // namespace dreamweir::learner
