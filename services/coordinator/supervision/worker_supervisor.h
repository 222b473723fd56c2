#pragma once

#include <spdlog/logger.h>

#include <memory>
#include <optional>
#include <vector>

#include "services/coordinator/launchers/launcher.h"

namespace dreamweir::coordinator {

// The workers of one start of an experiment.
class WorkerSupervisor {
 public:
  // Takes over the processes that `earlier` has. `log` must outlive it.
  WorkerSupervisor(const v1::ExperimentSpec& spec, const v1::StoredRun& earlier,
                   std::unique_ptr<Launcher> launcher, spdlog::logger& log);

  // Starts the workers, and restarts those that are lost; a learner rank with all of its group. An
  // error names the first cause of a loss that restarts will not mend.
  absl::Status Supervise();

  // For the counts of `spec`. The next Supervise starts those that are new.
  void Resize(const v1::ExperimentSpec& spec);

  // Asks all to exit, and gives up on those that have not when their time is up. Call it until it
  // returns true: then all are gone.
  bool ShutDown();

  // Gives a new process its place. Unavailable while it is not yet clear whether that is free.
  absl::StatusOr<WorkerSlot*> Admit(const v1::RegisterRequest& request);
  // NotFound for a process that is not, or no longer, a member.
  absl::StatusOr<WorkerSlot*> Find(const v1::WorkerId& id);

  // How a member that is gone ended.
  std::string DescribeExit(const WorkerSlot& slot) const;

  const std::vector<WorkerSlot>& slots() const { return slots_; }
  bool is_local() const { return launcher_->is_local(); }
  // Of this object's time.
  int restarts() const { return restarts_; }
  // Grows whenever a process is started.
  int launches() const { return launches_; }

 private:
  absl::Status Launch(WorkerSlot& slot);
  absl::Status Replace(WorkerSlot& lost, const std::string& cause);
  // Its group's first rank was asked to finish with it, and is still writing its checkpoint.
  bool IsBeingSaved(const WorkerSlot& lost) const;

  const absl::Duration timeout_;
  const absl::Duration join_timeout_;
  const int max_restarts_;
  const std::unique_ptr<Launcher> launcher_;
  spdlog::logger& log_;
  std::vector<WorkerSlot> slots_;
  int launches_;
  int restarts_ = 0;
  absl::Time supervised_at_ = absl::InfiniteFuture();
  std::optional<absl::Time> shut_down_at_;
};

}  // namespace dreamweir::coordinator
