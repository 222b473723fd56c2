#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "common/agents/policy.h"
#include "common/agents/runtime/captured_policy.h"
#include "common/envs/env.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::agents {

// Steps a batch of environments with a policy. Both must outlive it.
class EnvLoop {
 public:
  // Holds one row from each environment.
  struct StepResult {
    Arrays rows;
    Arrays states;
    int64_t steps = 0;                     // An action of the policy led to this many of the rows.
    std::map<int64_t, v1::Episode> ended;  // These episodes just ended, keyed by environment.
  };

  // `slice` says which of the experiment's environments these are. By default they are all. They
  // take the noise of `seed` from its `first` sequence on.
  EnvLoop(envs::Env& env, const Policy& policy, ActingMode mode, uint64_t seed,
          std::optional<EnvSlice> slice = std::nullopt, int64_t first = 0);

  // Steps the environments with the actions chosen last, or resets them on the first call. Returns
  // the new rows with the actions that the policy chooses for them.
  absl::StatusOr<StepResult> Step();

  // Lets the environments begin the next Step() elsewhere, while the caller does other work.
  absl::Status BeginStep() { return env_.BeginStep(actions_); }

  // Makes the policy, which must be on a GPU, act from a CUDA graph. That is captured in the next
  // step. If that fails, `on_failure` is told, and it acts eagerly.
  void UseGraph(std::function<void(const absl::Status&)> on_failure) {
    on_capture_failure_ = std::move(on_failure);
  }
  int64_t graph_replays() const { return graph_replays_; }

  // Returns the policy's state after the last step.
  const Tensors& state() const { return state_; }

 private:
  void TrackEpisodes(StepResult& result);
  void Act(StepResult& result);

  envs::Env& env_;
  const Policy& policy_;
  std::unique_ptr<FusedPolicy> fused_ = policy_.Fuse();
  std::unique_ptr<CapturedPolicy> captured_;
  std::function<void(const absl::Status&)> on_capture_failure_;
  int64_t graph_replays_ = 0;
  ActingMode mode_;
  uint64_t seed_;
  int64_t first_;
  int64_t steps_taken_ = 0;
  Tensors state_;
  Arrays actions_;
  std::vector<v1::Episode> running_;
  Array after_context_;
};

}  // namespace dreamweir::agents
