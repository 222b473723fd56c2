#include "services/actor/env_groups.h"

#include "common/base/status.h"

namespace dreamweir::actor {

EnvGroups::EnvGroups(std::vector<std::unique_ptr<envs::Env>> groups, const agents::Policy& policy,
                     uint64_t seed, agents::EnvSlice slice)
    : groups_(std::move(groups)) {
  loops_.reserve(groups_.size());
  for (int64_t first = 0; const auto& group : groups_) {
    loops_.emplace_back(*group, policy, agents::ActingMode::kCollect, seed,
                        agents::EnvSlice{group->size(), slice.first + first, slice.total}, first);
    first += group->size();
  }
}

absl::StatusOr<agents::EnvLoop::StepResult> EnvGroups::Step() {
  if (loops_.size() == 1) return loops_.front().Step();
  agents::EnvLoop::StepResult all;
  int64_t first = 0;
  for (size_t i = 0; i < loops_.size(); ++i) {
    DW_ASSIGN_OR_RETURN(const agents::EnvLoop::StepResult some, loops_[i].Step());
    DW_RETURN_IF_ERROR(loops_[i].BeginStep());
    AppendRows(some.rows, all.rows);
    AppendRows(some.states, all.states);
    all.steps += some.steps;
    for (const auto& [index, episode] : some.ended) all.ended[first + index] = episode;
    first += groups_[i]->size();
  }
  return all;
}

int64_t EnvGroups::frames() const {
  int64_t sum = 0;
  for (const auto& group : groups_) sum += group->frames();
  return sum;
}

}  // namespace dreamweir::actor
