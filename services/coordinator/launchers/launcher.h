#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/run/run_directory.h"
#include "services/coordinator/supervision/worker_slot.h"

namespace dreamweir::coordinator {

// Starts and stops the worker processes of one start of an experiment. No call waits for another
// machine.
class Launcher {
 public:
  virtual ~Launcher() = default;

  // Starts a process for a vacant slot. Returns its id, or 0 if something else starts it.
  virtual absl::StatusOr<int> Start(const WorkerSlot& /*slot*/) { return 0; }
  // Returns how the slot's process ended, if it has. An earlier coordinator may have started it.
  virtual std::optional<std::string> Ending(const WorkerSlot& slot);
  virtual void Signal(const WorkerSlot& /*slot*/, int /*signal*/) {}
  // Kills the slot's process, as far as this launcher can.
  virtual void Forget(const WorkerSlot& /*slot*/) {}
  // Tells the launcher that the number of actors has changed.
  virtual void Resize(const v1::ExperimentSpec& /*spec*/) {}

  // Returns the processor time of its process so far, if it knows it.
  virtual std::optional<double> CpuSeconds(const WorkerSlot& /*slot*/) { return std::nullopt; }

  // Returns what a slot waits for while no process has registered, in words for the status.
  virtual std::string Obstacle(const WorkerSlot& /*slot*/) { return "somebody to start it"; }
  // Returns whether a vacant slot waits for its turn in the cluster, which may take any time.
  virtual bool IsQueued(const WorkerSlot& /*slot*/) { return false; }
  // Returns the reason, if the cluster has taken the place of the slot's process away.
  virtual std::optional<std::string> Preemption(const WorkerSlot& /*slot*/) { return std::nullopt; }
  // Returns what the user should know of how the workers are run.
  virtual std::optional<std::string> Warning() const { return std::nullopt; }
  // Returns an error if the workers cannot be run, which ends the run.
  virtual absl::Status Check() { return absl::OkStatus(); }
  // Cleans up once the workers are gone. Call it until it returns true, when nothing is left.
  virtual bool Release() { return true; }

  // Returns whether it knows each process, and copies that one's output to the run's logs.
  virtual bool is_local() const { return false; }
};

// Holds the files of the workers' own credentials by name, and the directory to write them to.
struct CredentialFiles {
  std::map<std::string, std::string> files;
  Path directory;
};

// Returns a launcher that starts child processes. Unless they `outlive` the coordinator, it must
// always be called from one long-lived thread, because they exit when that thread does. The base
// class is the manual launcher, which starts nothing and knows only what workers report.
std::unique_ptr<Launcher> MakeLocalLauncher(const v1::ExperimentStatus& status, RunDirectory run,
                                            std::string coordinator, bool outlive,
                                            CredentialFiles credentials);

// Returns a role's program and its arguments, ending in --index. The caller appends the index.
std::vector<std::string> WorkerCommand(v1::Role role, bool dream,
                                       const v1::ExperimentStatus& status,
                                       const std::string& coordinator);

}  // namespace dreamweir::coordinator
