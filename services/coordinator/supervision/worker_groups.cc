#include "services/coordinator/supervision/worker_groups.h"

#include <algorithm>

#include "common/config/loop_plan.h"
#include "common/config/schema/parts.h"

namespace dreamweir::coordinator {

std::vector<WorkerGroupSpec> WorkerGroupsOf(const v1::ExperimentSpec& experiment) {
  std::vector<WorkerGroupSpec> groups;
  for (const auto& [spec, dreamed, trains_model] : config::LoopsOf(experiment)) {
    const bool trains = !trains_model || !spec.dream().frozen();
    groups.insert(groups.end(),
                  {{v1::ROLE_REPLAY, dreamed, spec.replay().shards(), spec.replay().pod(), false},
                   {v1::ROLE_LEARNER, trains_model, spec.learners().count(), spec.learners().pod(),
                    trains && spec.learners().device() == "cuda"},
                   {v1::ROLE_ACTOR, dreamed, spec.actors().count(), spec.actors().pod(),
                    spec.actors().device() == "cuda"}});
  }
  groups.push_back({v1::ROLE_EVALUATOR, false, config::HasEvaluator(experiment) ? 1 : 0,
                    experiment.evaluation().pod(), experiment.actors().device() == "cuda"});
  std::ranges::stable_sort(groups, {}, &WorkerGroupSpec::dream);
  return groups;
}

}  // namespace dreamweir::coordinator
