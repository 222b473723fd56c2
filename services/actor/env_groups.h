#pragma once

#include <memory>
#include <vector>

#include "common/agents/runtime/env_loop.h"

namespace dreamweir::actor {

// Steps an actor's environments as one batch. If they come in several groups, each group steps
// elsewhere while the policy acts on the others. The rows do not depend on the grouping.
class EnvGroups {
 public:
  // `slice` locates all groups together. `policy` must outlive this.
  EnvGroups(std::vector<std::unique_ptr<envs::Env>> groups, const agents::Policy& policy,
            uint64_t seed, agents::EnvSlice slice);

  // Does what EnvLoop::Step() does.
  absl::StatusOr<agents::EnvLoop::StepResult> Step();
  void UseGraphs(const std::function<void(const absl::Status&)>& on_failure) {
    for (agents::EnvLoop& loop : loops_) loop.UseGraph(on_failure);
  }
  int64_t frames() const;

 private:
  std::vector<std::unique_ptr<envs::Env>> groups_;
  std::vector<agents::EnvLoop> loops_;
};

}  // namespace dreamweir::actor
