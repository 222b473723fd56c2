// This process, and those that it starts.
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

// Prints an error to standard error, and says whether it was the user's input or the run.
ExitCode ReportOutcome(const absl::Status& status);

// Turns the first SIGINT, SIGTERM or SIGHUP into a stop request; a second SIGINT ends the process.
// Call it before any thread is started.
std::stop_token StopOnSignals();
// One of those signals was SIGINT.
bool WasInterrupted();

// Makes this process the parent of any descendant whose own parent dies.
void AdoptOrphans();
// Collects the children that have exited, behind any ChildProcess's back. True if none is left. If
// `spared` has exited, it stops there.
bool ReapChildren(pid_t spared = 0);

// The arguments of a live process, or none.
std::vector<std::string> CommandOf(pid_t pid);

// The cores that this process may use, within its affinity and its container's quota.
int AvailableCores();

// Lifts the soft limit on open files to the hard one. The usual 1,024 is too few for a server with
// a connection from each of a thousand actors.
void AllowManyConnections();

// Which of the visible GPUs a process should take.
struct GpuRequest {
  // Returns the GPU that it comes to, of `count`.
  int Among(int count) const {
    return (first + (spared < count ? spared + index % (count - spared) : index)) % count;
  }

  int index = 0;
  bool exact = false;  // Else the index wraps around, so that processes take the GPUs in turn.
  int first = 0;       // The GPU that counts as 0.
  int spared = 0;      // So many from `first` on are left to others, if there are more.
};

// Returns how many fake GPUs DREAMWEIR_FAKE_GPUS asks for. Only a build without CUDA has any.
int CountFakeGpus();

// A program in the same directory as this one.
Path SiblingProgram(std::string_view name);

// `name` itself if it has a slash, else the first of that name on PATH. Nothing if it cannot be
// run.
std::optional<Path> FindProgram(const std::string& name);

// Replaces this process with `command`. Returns only if it could not.
absl::Status Execute(const std::vector<std::string>& command);

// Two connected ends. Unlike a pipe's, they can be written to without risking SIGPIPE.
absl::StatusOr<std::pair<Descriptor, Descriptor>> MakeSocketPair();

// A child in a process group of its own, out of reach of the terminal's Ctrl-C. It gets SIGTERM if
// the thread that started it dies, and its group SIGKILL if this object does.
class ChildProcess {
 public:
  // Both of its output streams are appended to `log`, which must open within seconds. One that
  // `outlives` gets no SIGTERM.
  static absl::StatusOr<ChildProcess> Start(const std::vector<std::string>& command,
                                            const Path& log, bool outlives = false);

  // With these as its output streams, and as its standard input if there is one.
  static absl::StatusOr<ChildProcess> Start(const std::vector<std::string>& command,
                                            const Descriptor& output,
                                            const Descriptor& input = Descriptor(),
                                            bool outlives = false);

  ChildProcess(ChildProcess&& other) noexcept;
  ChildProcess& operator=(ChildProcess&& other) noexcept;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  void Signal(int signal);
  // The user and system time of all its threads so far; 0 once it is gone.
  double CpuSeconds() const;

  struct Ending {
    int code;                 // The exit status, or 128 plus the signal.
    std::string description;  // "exited with status 1", "was killed by signal 9 (Killed)"
  };
  // Nothing while it runs. Does not wait.
  const std::optional<Ending>& Poll();
  // The same, after waiting up to `patience` for the end.
  const std::optional<Ending>& Await(absl::Duration patience);

 private:
  explicit ChildProcess(pid_t pid) : pid_(pid) {}

  pid_t pid_;
  std::optional<Ending> ending_;
};

}  // namespace dreamweir
