#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>

#include "common/run/run_directory.h"
#include "services/coordinator/supervision/worker_slot.h"

namespace dreamweir::coordinator {

// How the workers of one start of an experiment come to be, and how they are got rid of. No call
// waits for another machine.
class Launcher {
 public:
  virtual ~Launcher() = default;

  // For a vacant place. Returns the process id, or 0 if somebody else starts it.
  virtual absl::StatusOr<int> Start(const WorkerSlot& /*slot*/) { return 0; }
  // How its process ended, if it has. It may be one that an earlier coordinator started.
  virtual std::optional<std::string> Ending(const WorkerSlot& slot);
  virtual void Signal(const WorkerSlot& /*slot*/, int /*signal*/) {}
  // Kills the process, as far as it can.
  virtual void Forget(const WorkerSlot& /*slot*/) {}
  // The number of actors has changed.
  virtual void Resize(const v1::ExperimentSpec& /*spec*/) {}

  // Returns the processor time of its process so far, if it knows it.
  virtual std::optional<double> CpuSeconds(const WorkerSlot& /*slot*/) { return std::nullopt; }

  // What a place waits for while no process has registered.
  virtual std::string Obstacle(const WorkerSlot& /*slot*/) { return "somebody to start it"; }
  // An error ends the run.
  virtual absl::Status Check() { return absl::OkStatus(); }
  // Once the workers are gone. Call it until it returns true: then nothing is left of them.
  virtual bool Release() { return true; }

  // It knows each process, and copies its output to the run's logs.
  virtual bool is_local() const { return false; }
};

// The base class is the manual launcher: it starts nothing, and knows of workers only what they
// report. This one starts child processes. Unless they `outlive` it, it must always be called from
// one long-lived thread, whose death they would take for the coordinator's.
std::unique_ptr<Launcher> MakeLocalLauncher(const v1::ExperimentStatus& status, RunDirectory run,
                                            std::string coordinator, bool outlive);

// The program of a role, and its arguments up to --index.
std::vector<std::string> WorkerCommand(v1::Role role, bool dream,
                                       const v1::ExperimentStatus& status,
                                       const std::string& coordinator);

}  // namespace dreamweir::coordinator
