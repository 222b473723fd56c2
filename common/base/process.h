// Utilities for the current process and its child processes.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"

namespace dreamweir {

enum ExitCode { kExitDone = 0, kExitFailed = 1, kExitBadInput = 2, kExitInterrupted = 130 };

// Returns the exit code for `status`, which tells bad input from a failed run. Prints any error
// other than Cancelled to standard error.
ExitCode ReportOutcome(const absl::Status& status);

// Returns a token that the first SIGINT, SIGTERM or SIGHUP stops. A SIGINT more than half a second
// after that ends the process. Call it before any thread starts.
std::stop_token StopOnSignals();
// Returns whether StopOnSignals() has caught a SIGINT.
bool WasInterrupted();

// Makes this process the parent of any descendant whose own parent dies.
void AdoptOrphans();
// Reaps the children that have exited, and returns true if no child remains. A ChildProcess does
// not learn of an exit that is reaped here. Stops without reaping `spared` if that child has
// exited.
bool ReapChildren(pid_t spared = 0);

// Returns the command line of a live process, or an empty vector if there is no such process.
std::vector<std::string> CommandOf(pid_t pid);

// Returns how many cores this process may use, given its CPU affinity and its container's quota.
int AvailableCores();

// Raises the soft limit on open files to the hard limit, up to 2^20. The usual 1,024 is too few for
// a server with a connection from each of a thousand actors.
void AllowManyConnections();

// Describes which of the visible GPUs a process should use.
struct GpuRequest {
  // Returns the index of the GPU to use when `count` are visible.
  int Among(int count) const {
    return (first + (spared < count ? spared + index % (count - spared) : index)) % count;
  }

  int index = 0;
  // If true, GPU `index` must exist. Otherwise the index wraps around, so that processes take the
  // GPUs in turn.
  bool exact = false;
  int first = 0;  // `index` counts from this GPU.
  // This many GPUs, starting at `first`, are left to other processes, provided that there are more.
  int spared = 0;
};

// Returns how many fake GPUs DREAMWEIR_FAKE_GPUS asks for. Only a build without CUDA has any.
int CountFakeGpus();

// Returns the path of the program `name` in the same directory as the running executable.
Path SiblingProgram(std::string_view name);

// Returns `name` itself if it contains a slash, and otherwise its first match on PATH. Returns
// nullopt if that is not an executable file.
std::optional<Path> FindProgram(const std::string& name);

// Replaces this process with `command`. Returns only on failure.
absl::Status Execute(const std::vector<std::string>& command);

// Returns two connected Unix sockets. Unlike a pipe, they can be written to without risking
// SIGPIPE, by send() with MSG_NOSIGNAL.
absl::StatusOr<std::pair<Descriptor, Descriptor>> MakeSocketPair();

// Owns a child process that runs in its own process group, out of reach of the terminal's Ctrl-C.
// The child gets SIGTERM if the thread that started it dies. Destroying this object while the child
// runs sends SIGKILL to the whole group.
class ChildProcess {
 public:
  // Starts `command`, appending its standard output and error to `log`. Returns DeadlineExceeded if
  // `log` does not open within 5 seconds. With `outlives`, the child gets no SIGTERM when the
  // starting thread dies.
  static absl::StatusOr<ChildProcess> Start(const std::vector<std::string>& command,
                                            const Path& log, bool outlives = false);

  // Starts `command` with `output` as its standard output and error. Its standard input is `input`,
  // or /dev/null if none is given.
  static absl::StatusOr<ChildProcess> Start(const std::vector<std::string>& command,
                                            const Descriptor& output,
                                            const Descriptor& input = Descriptor(),
                                            bool outlives = false);

  ChildProcess(ChildProcess&& other) noexcept;
  ChildProcess& operator=(ChildProcess&& other) noexcept;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  void Signal(int signal);
  // Returns the user plus system time of all the child's threads so far, or 0 once it is gone.
  double CpuSeconds() const;

  struct Ending {
    int code;                 // This is the exit status, or 128 plus the signal number.
    std::string description;  // "exited with status 1", "was killed by signal 9 (Killed)"
  };
  // Returns how the child ended, or nullopt while it runs. Does not wait.
  const std::optional<Ending>& Poll();
  // Waits up to `patience` for the child to end, then returns what Poll() does.
  const std::optional<Ending>& Await(absl::Duration patience);

 private:
  explicit ChildProcess(pid_t pid) : pid_(pid) {}

  pid_t pid_;
  std::optional<Ending> ending_;
};

}  // namespace dreamweir
