#include "common/config/resources/gpus.h"

#include <algorithm>

#include "common/base/files.h"
#include "common/config/loop_plan.h"
#include "common/config/schema/parts.h"

namespace dreamweir::config {
namespace {

// Counts the processes that may take a GPU. The pairs are indexed by Group.
struct Counts {
  int learners[2] = {}, actors[2] = {}, evaluators = 0;
};

Counts CountsOf(const v1::ExperimentSpec& spec) {
  const auto count = [](const auto& role) { return role.device() == "cpu" ? 0 : role.count(); };
  Counts counts;
  for (const LoopPlan& loop : LoopsOf(spec)) {
    if (loop.is_trained())
      counts.learners[static_cast<int>(loop.learner_group)] = count(loop.spec.learners());
    counts.actors[static_cast<int>(loop.actor_group)] = count(loop.spec.actors());
  }
  counts.evaluators = HasEvaluator(spec) && spec.actors().device() != "cpu" ? 1 : 0;
  return counts;
}

}  // namespace

bool MeansGpuHere(std::string_view device) {
  return device == "cuda" || (device == "auto" && DREAMWEIR_CUDA && Exists("/dev/nvidiactl"));
}

int CountGpuWorkers(const v1::ExperimentSpec& spec) {
  const auto [learners, actors, evaluators] = CountsOf(spec);
  return learners[0] + learners[1] + actors[0] + actors[1] + evaluators;
}

GpuRequest AssignGpu(const v1::ExperimentSpec& spec, const v1::WorkerId& worker, int first) {
  const auto [learners, actors, evaluators] = CountsOf(spec);
  if (worker.role() == v1::ROLE_LEARNER)
    return {.index = (worker.dream() ? learners[0] : 0) + worker.index(), .first = first};
  // A dream's actors have the most to compute, and the evaluator the least.
  const int earlier = worker.role() == v1::ROLE_EVALUATOR ? actors[0] + actors[1]
                      : worker.dream()                    ? 0
                                                          : actors[1];
  return {.index = earlier + worker.index(), .first = first, .spared = learners[0] + learners[1]};
}

int FirstFreeGpu(std::vector<std::pair<int, int>> taken, int count) {
  std::ranges::sort(taken);
  int first = 0;
  for (const auto& [begin, length] : taken) {
    if (length > 0 && begin < first + count) first = std::max(first, begin + length);
  }
  return first;
}

}  // namespace dreamweir::config
