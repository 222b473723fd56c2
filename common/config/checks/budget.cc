#include "common/config/checks/budget.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/base/text.h"
#include "common/config/agent_rules.h"
#include "common/config/loop_plan.h"
#include "common/run/checkpoints.h"

namespace dreamweir::config {
namespace {

// Returns how many updates the agent makes for `steps` of its loop, after the prefill.
double UpdatesFor(const v1::ExperimentSpec& loop, double steps) {
  const double ratio = loop.replay().selector() == "queue" ? 1 : loop.replay().ratio();
  if (std::isinf(ratio)) return ratio;
  return steps * ratio / loop.learners().batch_size() / loop.learners().sequence_length();
}

}  // namespace

std::optional<std::string> DescribeShortBudget(const v1::ExperimentSpec& spec, int64_t env_steps,
                                               int64_t updates) {
  double planned = std::numeric_limits<double>::infinity();
  const int64_t left = spec.stop().env_steps() - env_steps;
  if (left > 0 && spec.actors().count() > 0 && !spec.dream().frozen()) {
    const bool queue = spec.replay().selector() == "queue";
    const int64_t stored = spec.replay().durable() ? env_steps : 0;
    const int64_t missing = queue || !spec.replay().preload().empty()
                                ? 0
                                : std::max<int64_t>(0, spec.replay().prefill() - stored);
    if (left < missing) {
      return absl::StrCat("there will be no update: stop.env_steps leaves ", left,
                          " steps, and replay.prefill is ", spec.replay().prefill());
    }
    const double steps = spec.has_dream() ? static_cast<double>(left) * spec.dream().ratio()
                                          : static_cast<double>(left - missing);
    if (HasAgent(spec)) planned = UpdatesFor(AgentLoop(spec).spec, steps);
    if (queue && planned < 1) {
      return absl::StrCat(
          "there may be no update: stop.env_steps leaves ", left,
          " steps, and a batch is learners.batch_size times learners.sequence_length");
    }
  }
  if (spec.stop().has_updates())
    planned = std::min(planned, static_cast<double>(spec.stop().updates()));
  // A resumed run was told of its warm-up when it began.
  if (updates > 0 || !HasAgent(spec)) return std::nullopt;
  const Warmup warmup = RulesOf(spec).WarmupOf(spec);
  if (planned >= static_cast<double>(warmup.updates)) return std::nullopt;
  return absl::StrCat("the run ends inside its warm-up, and will learn little: it has about ",
                      WithCommas(std::llround(planned)), " updates, and ", warmup.key, " takes ",
                      WithCommas(warmup.updates), "; raise the limits in stop, or ", warmup.remedy);
}

std::optional<std::string> DescribeSpentBudget(const v1::ExperimentSpec& spec,
                                               const v1::ExperimentStatus& run) {
  if (run.state() != v1::STATE_SUCCEEDED) return std::nullopt;
  const v1::StopSpec& stop = spec.stop();
  const bool has_final_phase_left =
      spec.dream().final_phase() > 0 && run.stop_reason() != "env_steps";
  for (const auto& [key, is_reached] :
       {std::pair{"env_steps", stop.has_env_steps() && run.env_steps() >= stop.env_steps() &&
                                   spec.actors().count() > 0 && !has_final_phase_left},
        {"updates", stop.has_updates() && run.updates() >= stop.updates()},
        {"dream_steps", stop.has_dream_steps() && run.dream_steps() >= stop.dream_steps()},
        {"seconds", stop.has_seconds() && run.wall_seconds() >= stop.seconds()},
        {"eval_return", stop.has_eval_return() && run.stop_reason() == "eval_return" &&
                            run.eval_return() >= stop.eval_return()}}) {
    if (!is_reached) continue;
    const RunDirectory files(run.run_dir());
    const auto newest = ReadNewestCheckpoint(HasAgent(spec) ? files : files.dream());
    if (!newest.ok() || !*newest || (*newest)->updates < run.updates()) return std::nullopt;
    return absl::StrCat("the budget is spent, and nothing was changed: the run has reached stop.",
                        key, "; raise or unset that to go on");
  }
  return std::nullopt;
}

}  // namespace dreamweir::config
