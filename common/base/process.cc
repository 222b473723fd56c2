#include "common/base/process.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstring>
#include <future>
#include <iostream>
#include <thread>

#include "common/base/cgroup.h"
#include "common/base/pinned_directory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"

namespace dreamweir {
namespace {

constexpr size_t kLongestError = 8000;
// This bounds the waits that a stalled file system could otherwise prolong for ever.
constexpr absl::Duration kPatience = absl::Seconds(5);

int signal_pipe[2];
std::atomic<bool> interrupted = false;

void ForwardSignal(int signal) {
  const int saved = errno;
  const char byte = static_cast<char>(signal);
  [[maybe_unused]] const ssize_t written = write(signal_pipe[1], &byte, 1);
  errno = saved;
}

std::vector<char*> ArgumentVector(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

absl::Status CannotRun(const std::string& program) {
  return absl::InternalError(absl::StrCat("cannot run ", program, ": ", std::strerror(errno)));
}

}  // namespace

ExitCode ReportOutcome(const absl::Status& status) {
  if (status.ok()) return kExitDone;
  if (absl::IsCancelled(status)) return kExitInterrupted;
  std::cerr << "error: " << Abridge(WithRealPaths(status.message()), kLongestError) << '\n';
  const bool bad_input = absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
                         absl::IsFailedPrecondition(status) || absl::IsPermissionDenied(status);
  return bad_input ? kExitBadInput : kExitFailed;
}

std::stop_token StopOnSignals() {
  // A handler, not sigwait: libraries start threads before main, and those would not block.
  static const std::stop_token kToken = [] {
    std::stop_source source;
    if (pipe2(signal_pipe, O_CLOEXEC) != 0) std::abort();
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, ForwardSignal);
    if (std::signal(SIGHUP, ForwardSignal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // nohup
    std::thread([source]() mutable {
      absl::Time first = absl::InfiniteFuture();
      for (char signal = 0; read(signal_pipe[0], &signal, 1) == 1;) {
        if (signal == SIGINT) interrupted = true;
        // One interruption can arrive twice: `timeout` signals the process and then its group.
        if (signal == SIGINT && SteadyNow() - first > absl::Milliseconds(500))
          _exit(kExitInterrupted);
        first = std::min(first, SteadyNow());
        source.request_stop();
      }
    }).detach();
    return source.get_token();
  }();
  return kToken;
}

bool WasInterrupted() { return interrupted; }

void AdoptOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool ReapChildren(pid_t spared) {
  while (true) {
    siginfo_t child{};
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
    if (child.si_pid == 0 || child.si_pid == spared) return false;
    waitpid(child.si_pid, nullptr, 0);
  }
}

std::vector<std::string> CommandOf(pid_t pid) {
  return absl::StrSplit(ReadFile(absl::StrCat("/proc/", pid, "/cmdline")).value_or(""), '\0',
                        absl::SkipEmpty());
}

void AllowManyConnections() {
  constexpr rlim_t kEnough = 1 << 20;  // Some containers allow a billion.
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, kEnough));
  setrlimit(RLIMIT_NOFILE, &limit);
}

int AvailableCores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(cores, static_cast<int>(std::ceil(CgroupCpuQuota().value_or(cores))));
}

int CountFakeGpus() {
  const char* text = std::getenv("DREAMWEIR_FAKE_GPUS");  // NOLINT(concurrency-mt-unsafe)
  int count = 0;
  return text != nullptr && absl::SimpleAtoi(text, &count) ? count : 0;
}

Path SiblingProgram(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

std::optional<Path> FindProgram(const std::string& name) {
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
  const bool given = name.find('/') != std::string::npos || path == nullptr;
  for (const std::string_view directory : absl::StrSplit(given ? "" : path, ':')) {
    Path candidate = Path(directory) / name;
    std::error_code ignored;
    if (is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0)
      return candidate;
  }
  return std::nullopt;
}

absl::StatusOr<std::pair<Descriptor, Descriptor>> MakeSocketPair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return LastError("make", "a socket pair");
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

absl::Status Execute(const std::vector<std::string>& command) {
  execv(command[0].c_str(), ArgumentVector(command).data());
  return CannotRun(command[0]);
}

absl::StatusOr<ChildProcess> ChildProcess::Start(const std::vector<std::string>& command,
                                                 const Path& log, bool outlives) {
  std::packaged_task opening([log] { return OpenForAppending(log); });
  auto opened = opening.get_future();
  std::thread(std::move(opening)).detach();
  if (opened.wait_for(absl::ToChronoSeconds(kPatience)) != std::future_status::ready) {
    return absl::DeadlineExceededError(
        absl::StrCat("cannot open ", log.string(), " within ", absl::FormatDuration(kPatience)));
  }
  DW_ASSIGN_OR_RETURN(const Descriptor output, opened.get());
  return Start(command, output, Descriptor(), outlives);
}

absl::StatusOr<ChildProcess> ChildProcess::Start(const std::vector<std::string>& command,
                                                 const Descriptor& output, const Descriptor& input,
                                                 bool outlives) {
  if (access(command[0].c_str(), X_OK) != 0) return CannotRun(command[0]);
  const std::vector<char*> arguments = ArgumentVector(command);
  const pid_t parent = getpid();
  // Unlike fork, vfork runs none of the handlers that libraries register, gRPC among them.
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) {
    setpgid(0, 0);
    if (!outlives) prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(input.number() >= 0 ? input.number() : open("/dev/null", O_RDONLY | O_CLOEXEC),
         STDIN_FILENO);
    dup2(output.number(), STDOUT_FILENO);
    dup2(output.number(), STDERR_FILENO);
    if (getppid() == parent) execv(arguments[0], arguments.data());
    _exit(127);
  }
  if (pid < 0) return CannotRun(command[0]);
  return ChildProcess(pid);
}

ChildProcess::ChildProcess(ChildProcess&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)), ending_(std::move(other.ending_)) {}

ChildProcess& ChildProcess::operator=(ChildProcess&& other) noexcept {
  std::swap(pid_, other.pid_);
  std::swap(ending_, other.ending_);
  return *this;
}

ChildProcess::~ChildProcess() {
  if (pid_ == 0 || Poll()) return;
  kill(-pid_, SIGKILL);
  // It may have left the group, or been collected by ReapChildren.
  if (kill(pid_, SIGKILL) != 0) return;
  if (!Await(kPatience)) std::thread([pid = pid_] { waitpid(pid, nullptr, 0); }).detach();
}

double ChildProcess::CpuSeconds() const {
  clockid_t clock = 0;
  return clock_getcpuclockid(pid_, &clock) == 0 ? absl::ToDoubleSeconds(CpuTime(clock)) : 0;
}

void ChildProcess::Signal(int signal) {
  if (!Poll()) kill(pid_, signal);
}

const std::optional<ChildProcess::Ending>& ChildProcess::Poll() {
  int status = 0;
  if (ending_ || waitpid(pid_, &status, WNOHANG) != pid_) return ending_;
  if (WIFSIGNALED(status)) {
    const int signal = WTERMSIG(status);
    ending_ = {128 + signal,
               absl::StrCat("was killed by signal ", signal, " (", strsignal(signal), ")")};
  } else {
    ending_ = {WEXITSTATUS(status), absl::StrCat("exited with status ", WEXITSTATUS(status))};
  }
  return ending_;
}

const std::optional<ChildProcess::Ending>& ChildProcess::Await(absl::Duration patience) {
  for (const absl::Time deadline = SteadyNow() + patience; !Poll() && SteadyNow() < deadline;)
    SleepFor(absl::Milliseconds(5), {});
  return ending_;
}

}  // namespace dreamweir
