#pragma once

#include <spdlog/logger.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "common/base/waiting.h"
#include "services/coordinator/launchers/launcher.h"

namespace dreamweir::coordinator {

// Starts, watches, restarts and ends the workers of one start of an experiment. It is not
// thread-safe.
class WorkerSupervisor {
 public:
  using Clock = std::function<absl::Time()>;

  // Takes over the processes that `earlier` has. `log` must outlive it.
  WorkerSupervisor(const v1::ExperimentSpec& spec, const v1::StoredRun& earlier,
                   std::unique_ptr<Launcher> launcher, spdlog::logger& log,
                   Clock clock = SteadyNow);

  // Starts the workers, and restarts those that are lost. A learner rank restarts with all of its
  // group. An error names the first cause of a loss that restarts will not mend.
  absl::Status Supervise();

  // Adopts the counts of `spec`. The next Supervise starts the workers that are new.
  void Resize(const v1::ExperimentSpec& spec);

  // Asks all to exit, and gives up on those that have not when their time is up. Call it until it
  // returns true: then all are gone.
  bool ShutDown();

  // Gives a new process its slot. Returns Unavailable while it is unclear whether that is free.
  absl::StatusOr<WorkerSlot*> Admit(const v1::RegisterRequest& request);
  // Returns NotFound for a process that has no slot, or no longer has one.
  absl::StatusOr<WorkerSlot*> Find(const v1::WorkerId& id);

  // Says how the process of a slot ended.
  std::string DescribeExit(const WorkerSlot& slot) const;

  const std::vector<WorkerSlot>& slots() const { return slots_; }
  bool is_local() const { return launcher_->is_local(); }
  // Returns how many restarts this object has made.
  int restarts() const { return restarts_; }
  // Returns how many workers it has replaced because the cluster took them, which is no restart.
  int preemptions() const { return preemptions_; }
  // Returns whether a learner waits for the cluster to give it its turn.
  bool IsQueued() const;
  const Launcher& launcher() const { return *launcher_; }
  // Returns a number that grows whenever a process is started.
  int launches() const { return launches_; }

 private:
  absl::Status Launch(WorkerSlot& slot);
  absl::Status Replace(WorkerSlot& lost, const std::string& cause);
  // Starts the slot again, with all that fall together with it.
  absl::Status Relaunch(const WorkerSlot& lost);
  // Returns whether the first rank of its group was asked to finish with it, and is still writing
  // its checkpoint.
  bool IsBeingSaved(const WorkerSlot& lost) const;

  const Clock clock_;
  const absl::Duration timeout_;
  const absl::Duration join_timeout_;
  const int max_restarts_;
  const std::unique_ptr<Launcher> launcher_;
  spdlog::logger& log_;
  std::vector<WorkerSlot> slots_;
  int launches_;
  int restarts_ = 0;
  int preemptions_ = 0;
  absl::Time supervised_at_ = absl::InfiniteFuture();
  std::optional<absl::Time> shut_down_at_;
};

}  // namespace dreamweir::coordinator
