#include "common/config/loop_plan.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>

#include "common/config/schema/parts.h"

namespace dreamweir::config {
namespace {

// Without real actors, no env_steps come that would make an evaluation due.
constexpr int64_t kOfflineEvaluationPeriod = 1000;

DreamPacing DreamPacingOf(const v1::ExperimentSpec& spec) {
  const v1::DreamSpec& dream = spec.dream();
  DreamPacing pacing{.ratio = dream.ratio(), .final_phase = dream.final_phase()};
  if (dream.has_prefill_worth())
    pacing.unearned_steps = std::max<int64_t>(0, spec.replay().prefill() - dream.prefill_worth());
  if (spec.stop().has_env_steps()) pacing.env_step_limit = spec.stop().env_steps();
  return pacing;
}

LoopPlan PlainLoop(const v1::ExperimentSpec& spec) {
  const bool has_real_actors = spec.actors().count() > 0;
  LoopPlan loop{.spec = spec,
                .has_weight_subscribers = has_real_actors,
                .is_evaluated = HasEvaluator(spec),
                .evaluate_every_updates = has_real_actors ? 0 : kOfflineEvaluationPeriod};
  if (spec.evaluation().has_every_updates())
    loop.evaluate_every_updates = spec.evaluation().every_updates();
  if (spec.stop().has_env_steps()) loop.step_limit = spec.stop().env_steps();
  if (spec.stop().has_updates()) loop.update_limit = spec.stop().updates();
  return loop;
}

LoopPlan ModelLoop(const v1::ExperimentSpec& spec) {
  const v1::DreamSpec& dream = spec.dream();
  LoopPlan loop = PlainLoop(spec);
  *loop.spec.mutable_learners() = dream.learners();
  loop.spec.set_init_from(dream.init_from());
  loop.spec.clear_agent();
  loop.epsilon = dream.epsilon();
  loop.row_format = RowFormat::kEnvironment;
  loop.learner_group = Group::kDream;
  loop.trainee = dream.frozen() ? Trainee::kFrozenModel : Trainee::kModel;
  loop.metric_prefix = "dream/";
  loop.counts_run_updates = !HasAgent(spec);
  loop.has_weight_subscribers = HasAgent(spec);
  loop.is_evaluated = false;
  loop.video_every_updates = dream.video_every_updates();
  loop.leads_dream = DreamPacingOf(spec);
  if (HasAgent(spec)) loop.update_limit.reset();
  if (dream.frozen()) {
    loop.spec.mutable_replay()->set_ratio(std::numeric_limits<double>::infinity());
    // A frozen model's checkpoints differ only in their count of real steps.
    loop.checkpoints_periodically = spec.actors().count() > 0;
  } else {
    loop.pretrain_updates = dream.pretrain_updates();
  }
  return loop;
}

LoopPlan DreamLoop(const v1::ExperimentSpec& spec) {
  LoopPlan loop = PlainLoop(spec);
  *loop.spec.mutable_actors() = spec.dream().actors();
  *loop.spec.mutable_replay() = spec.dream().replay();
  loop.actor_group = Group::kDream;
  loop.step_source = StepSource::kDream;
  loop.table = "dream";
  loop.has_weight_subscribers = true;
  loop.step_limit.reset();
  if (spec.stop().has_dream_steps()) loop.step_limit = spec.stop().dream_steps();
  if (spec.actors().count() > 0) loop.follows_real_loop = DreamPacingOf(spec);
  return loop;
}

}  // namespace

std::string LoopPlan::Key(std::string_view key) const {
  const Group group = key.starts_with("learners") ? learner_group : actor_group;
  return absl::StrCat(group == Group::kDream ? "dream." : "", key);
}

LoopPlan RealLoop(const v1::ExperimentSpec& spec) {
  return spec.has_dream() ? ModelLoop(spec) : PlainLoop(spec);
}

LoopPlan AgentLoop(const v1::ExperimentSpec& spec) {
  return spec.has_dream() ? DreamLoop(spec) : PlainLoop(spec);
}

std::vector<LoopPlan> LoopsOf(const v1::ExperimentSpec& spec) {
  if (spec.has_dream() && HasAgent(spec)) return {ModelLoop(spec), DreamLoop(spec)};
  return {RealLoop(spec)};
}

}  // namespace dreamweir::config
