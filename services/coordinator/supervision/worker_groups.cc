#include "services/coordinator/supervision/worker_groups.h"

#include <algorithm>

#include "common/config/loop_plan.h"
#include "common/config/schema/parts.h"

namespace dreamweir::coordinator {

std::vector<WorkerGroupSpec> WorkerGroupsOf(const v1::ExperimentSpec& experiment) {
  std::vector<WorkerGroupSpec> groups;
  size_t index = 0;
  for (const config::LoopPlan& loop : config::LoopsOf(experiment)) {
    const v1::ExperimentSpec& spec = loop.spec;
    const bool acts_in_dream = loop.actor_group == config::Group::kDream;
    groups.push_back({.role = v1::ROLE_REPLAY,
                      .dream = acts_in_dream,
                      .count = spec.replay().shards(),
                      .pod = spec.replay().pod(),
                      .device = "cpu",
                      .loop = index});
    groups.push_back({.role = v1::ROLE_LEARNER,
                      .dream = loop.learner_group == config::Group::kDream,
                      .count = spec.learners().count(),
                      .pod = spec.learners().pod(),
                      .device = loop.is_trained() ? spec.learners().device() : "cpu",
                      .loop = index});
    groups.push_back({.role = v1::ROLE_ACTOR,
                      .dream = acts_in_dream,
                      .count = spec.actors().count(),
                      .pod = spec.actors().pod(),
                      .device = spec.actors().device(),
                      .loop = index++});
  }
  groups.push_back({v1::ROLE_EVALUATOR, false, config::HasEvaluator(experiment) ? 1 : 0,
                    experiment.evaluation().pod(), experiment.actors().device(), index - 1});
  std::ranges::stable_sort(groups, {}, &WorkerGroupSpec::dream);
  return groups;
}

}  // namespace dreamweir::coordinator
