#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "common/agents/policy.h"
#include "common/envs/env.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::agents {

// Lets a policy play a batch of environments. Both must outlive it.
class EnvLoop {
 public:
  // One row from each environment.
  struct StepResult {
    Arrays rows;
    Arrays states;
    int64_t steps = 0;                     // The rows that an action of the policy led to.
    std::map<int64_t, v1::Episode> ended;  // By environment.
  };

  // `seats` says which of the experiment's environments these are; by default, all.
  EnvLoop(envs::Env& env, const Policy& policy, ActingMode mode, uint64_t seed,
          std::optional<EnvSlice> slice = std::nullopt);

  // Takes the actions of the turn before, and chooses the next.
  absl::StatusOr<StepResult> Step();

  // The policy's, after the last turn.
  const Tensors& state() const { return state_; }

 private:
  void TrackEpisodes(StepResult& result);

  envs::Env& env_;
  const Policy& policy_;
  ActingMode mode_;
  uint64_t seed_;
  int64_t steps_taken_ = 0;
  Tensors state_;
  Arrays actions_;
  std::vector<v1::Episode> running_;
  Array after_context_;
};

}  // namespace dreamweir::agents
