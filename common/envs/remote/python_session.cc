#include "common/envs/remote/python_session.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <span>
#include <thread>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"

namespace dreamweir::envs {
namespace {

constexpr size_t kKeptOutput = 16'000, kShownOutput = 2000;
// The child gives its environments 3 seconds to close, and then kills them.
constexpr absl::Duration kClosing = absl::Seconds(4);

class PythonSession final : public Session {
 public:
  PythonSession(Path python, ChildProcess process, Descriptor socket, Descriptor output,
                std::stop_token stop)
      : python_(std::move(python)),
        process_(std::move(process)),
        socket_(std::move(socket)),
        output_(std::move(output)),
        stop_(std::move(stop)),
        relay_(std::bind_front(&PythonSession::Relay, this)) {}

  ~PythonSession() override {
    socket_ = Descriptor();
    process_.Await(kClosing);
  }

  absl::Status Send(const v1::PlayRequest& request, absl::Duration timeout) override {
    is_opening_ = request.has_open();
    const uint32_t size = request.ByteSizeLong();
    buffer_.assign(reinterpret_cast<const char*>(&size), sizeof(size));
    if (!request.AppendToString(&buffer_)) return Explain(absl::UnavailableError(""));
    return Explain(Transfer(buffer_, POLLOUT, SteadyNow() + timeout));
  }

  absl::StatusOr<v1::PlayResponse> Receive(absl::Duration timeout) override {
    const absl::Time deadline = SteadyNow() + timeout;
    uint32_t size = 0;
    DW_RETURN_IF_ERROR(
        Explain(Transfer({reinterpret_cast<char*>(&size), sizeof(size)}, POLLIN, deadline)));
    buffer_.resize(size);
    DW_RETURN_IF_ERROR(Explain(Transfer(buffer_, POLLIN, deadline)));
    v1::PlayResponse response;
    if (!response.ParseFromString(buffer_)) return Explain(absl::UnavailableError(""));
    return response;
  }

 private:
  // Gives a failed transfer its cause.
  absl::Status Explain(absl::Status status) {
    if (status.ok() || absl::IsCancelled(status)) return status;
    const std::string cause = DescribeEnd();
    if (is_opening_ && absl::StrContains(cause, "No module named")) {
      return absl::UnavailableError(absl::StrCat(
          python_.string(), " lacks this release's dreamweir package, or one that it needs. ",
          "Install it with `", python_.string(),
          " -m pip install dreamweir-lite`, or set env.python to another interpreter"));
    }
    return {status.code(), cause};
  }

  absl::Status Transfer(std::span<char> bytes, int16_t direction, absl::Time deadline) const {
    while (!bytes.empty()) {
      const ssize_t count =
          direction == POLLIN
              ? recv(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT)
              : send(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count > 0) {
        bytes = bytes.subspan(count);
        continue;
      }
      if (count == 0 || (errno != EAGAIN && errno != EINTR)) return absl::UnavailableError("");
      if (stop_.stop_requested()) return absl::CancelledError("interrupted");
      if (SteadyNow() > deadline) return absl::DeadlineExceededError("");
      pollfd ready{.fd = socket_.number(), .events = direction};
      poll(&ready, 1, 100);
    }
    return absl::OkStatus();
  }

  void Relay(const std::stop_token& stop) {
    for (std::string piece(1 << 14, '\0');;) {
      pollfd ready{.fd = output_.number(), .events = POLLIN};
      const bool has_output = poll(&ready, 1, 100) > 0;
      if (stop.stop_requested() && (ready.revents & POLLHUP) == 0) return;
      if (!has_output) continue;
      const ssize_t count = read(output_.number(), piece.data(), piece.size());
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return;
      std::cerr.write(piece.data(), count);
      const absl::MutexLock lock(mutex_);
      tail_.append(piece, 0, count);
      if (tail_.size() > kKeptOutput) tail_.erase(0, tail_.size() - kKeptOutput);
    }
  }

  // After a call that had no answer: how it ended, or where it is stuck, and its last output.
  std::string DescribeEnd() {
    const auto ending = process_.Await(absl::Milliseconds(500));
    process_.Signal(SIGUSR1);  // Makes it print its stack.
    SleepFor(absl::Milliseconds(300), {});
    const absl::MutexLock lock(mutex_);
    // It goes into messages, which must be valid UTF-8.
    std::string output(absl::StripAsciiWhitespace(tail_));
    std::ranges::replace_if(output, [](char byte) { return !absl::ascii_isascii(byte); }, '?');
    return absl::StrCat("Python ", ending ? ending->description : "is stuck",
                        output.empty() ? "" : ". Its last output:\n",
                        Abridge(output, kShownOutput));
  }

  const Path python_;
  ChildProcess process_;
  Descriptor socket_, output_;
  const std::stop_token stop_;
  std::string buffer_;
  bool is_opening_ = false;
  absl::Mutex mutex_;
  std::string tail_ ABSL_GUARDED_BY(mutex_);
  std::jthread relay_;
};

}  // namespace

absl::StatusOr<Path> FindPython(const std::string& name) {
  // The command that pip installs names its own interpreter here.
  const char* const own = std::getenv("DREAMWEIR_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  const std::string wanted = !name.empty() ? name : own != nullptr && *own != 0 ? own : "python3";
  if (const std::optional<Path> found = FindProgram(wanted)) return *found;
  return absl::NotFoundError(absl::StrCat(
      "there is no program ", wanted,
      "; set env.python to an interpreter in which you ran `pip install dreamweir-lite`"));
}

absl::StatusOr<std::unique_ptr<Session>> StartPythonSession(const v1::EnvSpec& spec,
                                                            std::stop_token stop) {
  DW_ASSIGN_OR_RETURN(const Path python, FindPython(spec.python()));
  DW_ASSIGN_OR_RETURN(auto sockets, MakeSocketPair());
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return LastError("make", "a pipe");
  Descriptor output(ends[0]);
  // It outlives this thread, and takes the closing of its socket for the sign to end.
  DW_ASSIGN_OR_RETURN(ChildProcess process,
                      ChildProcess::Start({python, "-u", "-m", "dreamweir._host"},
                                          Descriptor(ends[1]), sockets.second, /*outlives=*/true));
  return std::make_unique<PythonSession>(python, std::move(process), std::move(sockets.first),
                                         std::move(output), std::move(stop));
}

}  // namespace dreamweir::envs
