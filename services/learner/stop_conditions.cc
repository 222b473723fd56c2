#include "services/learner/stop_conditions.h"

#include <algorithm>
#include <cmath>

namespace dreamweir::learner {
namespace {

double Share(int64_t done, std::optional<int64_t> limit) {
  if (!limit || *limit <= 0) return 0;
  return std::min(1.0, static_cast<double>(done) / static_cast<double>(*limit));
}

// A dream loop also ends when it has dreamed what the real loop's steps earn.
double ShareOfRealLoop(const config::DreamPacing& pacing, const Progress& progress) {
  if (!pacing.env_step_limit) return 0;
  if (std::isinf(pacing.ratio)) return Share(progress.env_steps, pacing.env_step_limit);
  const int64_t earned = *pacing.env_step_limit - pacing.unearned_steps + pacing.final_phase;
  return Share(progress.steps, std::llround(pacing.ratio * static_cast<double>(earned)));
}

}  // namespace

std::string ReachedLimit(const config::LoopPlan& loop, const Progress& progress,
                         bool steps_are_spent) {
  if (loop.update_limit && progress.updates >= *loop.update_limit) return "updates";
  if (!steps_are_spent) return "";
  const bool reached_own_limit = loop.step_limit && progress.steps >= *loop.step_limit;
  return reached_own_limit && loop.step_source == config::StepSource::kDream ? "dream_steps"
                                                                             : "env_steps";
}

double BudgetSpent(const config::LoopPlan& loop, const Progress& progress) {
  return std::max(
      {Share(progress.updates, loop.update_limit), Share(progress.steps, loop.step_limit),
       loop.follows_real_loop ? ShareOfRealLoop(*loop.follows_real_loop, progress) : 0});
}

}  // namespace dreamweir::learner
