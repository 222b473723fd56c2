#include "common/bridge/python_server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/rpc/transport.h"

namespace dreamweir::bridge {
namespace {

constexpr size_t kTailBytes = 2000;
constexpr std::string_view kAnnouncement = "listening on ";

}  // namespace

absl::StatusOr<Path> FindPython(const std::string& name) {
  const std::string wanted = name.empty() ? "python3" : name;
  if (const std::optional<Path> found = FindProgram(wanted)) return *found;
  return absl::NotFoundError(
      absl::StrCat("there is no program ", wanted,
                   "; set env.python to an interpreter with the dreamweir package, such as the one "
                   "that `make python` puts in build/venv/bin"));
}

absl::StatusOr<std::unique_ptr<PythonServer>> PythonServer::Start(const v1::EnvSpec& spec,
                                                                  const std::string& id,
                                                                  const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(const Path python, FindPython(spec.python()));
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return LastError("make", "a pipe");
  Descriptor output(ends[0]);
  DW_ASSIGN_OR_RETURN(
      ChildProcess process,
      ChildProcess::Start({python, "-u", "-m", "dreamweir.serve", "--once", "--listen",
                           absl::StrCat(rpc::kLoopback, ":0"), "--", id},
                          Descriptor(ends[1])));
  std::unique_ptr<PythonServer> server(new PythonServer(std::move(process), std::move(output)));
  {
    const LockWhen lock(
        server->mutex_,
        [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
          return server->silent_ || !server->announced_.empty();
        },
        stop, absl::Seconds(spec.start_seconds()));
    server->address_ = server->announced_;
  }
  if (stop.stop_requested()) return absl::CancelledError("interrupted");
  if (!server->address_.empty()) return server;
  const std::string autopsy = server->Autopsy();
  if (absl::StrContains(autopsy, "No module named")) {
    return absl::NotFoundError(
        absl::StrCat(python.string(), " lacks the dreamweir package, or one that it needs. ",
                     "Install it with `pip install ./tools/python`, or run `make python` and set "
                     "env.python=build/venv/bin/python"));
  }
  return absl::AbortedError(absl::StrCat("its server did not start; ", autopsy));
}

PythonServer::PythonServer(ChildProcess process, Descriptor output)
    : process_(std::move(process)),
      output_(std::move(output)),
      relay_(std::bind_front(&PythonServer::Relay, this)) {}

// It closes its environments and exits when its caller hangs up.
PythonServer::~PythonServer() { process_.Await(absl::Seconds(2)); }

void PythonServer::Relay(const std::stop_token& stop) {
  std::string piece(1 << 14, '\0');
  for (bool started = false; !stop.stop_requested();) {
    pollfd ready{.fd = output_.number(), .events = POLLIN};
    if (poll(&ready, 1, 100) <= 0) continue;
    const ssize_t count = read(output_.number(), piece.data(), piece.size());
    if (count < 0 && errno == EINTR) continue;
    const absl::MutexLock lock(mutex_);
    silent_ = count <= 0;
    if (silent_) return;
    tail_.append(piece, 0, count);
    if (started) {
      std::cerr.write(piece.data(), count);
    } else if (const size_t at = tail_.find(kAnnouncement);
               at != std::string::npos && tail_.ends_with('\n')) {
      started = true;
      announced_ =
          tail_.substr(at + kAnnouncement.size(), tail_.find('\n', at) - at - kAnnouncement.size());
      tail_.clear();
    }
    if (tail_.size() > kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  }
}

std::string PythonServer::Autopsy() {
  const auto ending = process_.Await(absl::Milliseconds(500));
  process_.Signal(SIGUSR1);  // Makes it print its stack.
  SleepFor(absl::Milliseconds(300), {});
  process_.Signal(SIGKILL);
  const absl::MutexLock lock(mutex_);
  // It goes into messages, which must be valid UTF-8.
  std::string output(absl::StripAsciiWhitespace(tail_));
  std::ranges::replace_if(output, [](char byte) { return !absl::ascii_isascii(byte); }, '?');
  return absl::StrCat("Python ", ending ? ending->description : "is stuck",
                      output.empty() ? "" : ". Its last output:\n", output);
}

}  // namespace dreamweir::bridge
