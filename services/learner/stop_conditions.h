// Measures a loop's progress against the limits in `stop`.
#pragma once

#include <string>

#include "common/config/loop_plan.h"
#include "services/learner/hooks/hook.h"

namespace dreamweir::learner {

// Returns the key of `stop` that the loop has reached, or "". `steps_are_spent` says that its
// actors may take no more steps, and that all updates for those are made.
std::string ReachedLimit(const config::LoopPlan& loop, const Progress& progress,
                         bool steps_are_spent);

// Returns how far the loop is towards its nearest limit of steps or updates, from 0 to 1.
double BudgetSpent(const config::LoopPlan& loop, const Progress& progress);

}  // namespace dreamweir::learner
