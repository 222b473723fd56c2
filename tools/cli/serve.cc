// `dreamweir serve`: a coordinator, which it restarts if that is killed or frozen.
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "tools/cli/commands.h"

namespace dreamweir::cli {
namespace {

constexpr int kMostQuickDeaths = 5;
constexpr absl::Duration kQuick = absl::Seconds(10);
constexpr absl::Duration kLook = absl::Milliseconds(200);
// A frozen coordinator's successor must come well before the workers' default timeout.
constexpr absl::Duration kLongestSilence = absl::Seconds(20);
constexpr absl::Duration kLongestStart = absl::Minutes(2);

std::vector<std::string> CommandFor(const Options& options, const std::string& listen) {
  std::vector<std::string> command = {SiblingProgram("dreamweir-coordinator")};
  for (const auto& [flag, value] : {std::pair{"--listen", listen},
                                    {"--launcher", options.launcher},
                                    {"--state-dir", options.state_dir},
                                    {"--runs-dir", options.runs_dir},
                                    {"--metrics-listen", options.metrics_listen},
                                    {"--advertise", options.advertise},
                                    {"--max-running", absl::StrCat(options.max_running)},
                                    {"--workers-config", options.workers_config},
                                    {"--service-account", options.service_account}}) {
    if (!value.empty()) command.insert(command.end(), {flag, value});
  }
  if (options.insecure) command.emplace_back("--insecure");
  return command;
}

// Passes a request to stop on to it, and kills it once nothing comes on `pulse`. It counts its own
// looks and not the clock, so that a pause of this process is not blamed on the coordinator.
ChildProcess::Ending AwaitEnd(ChildProcess& coordinator, const Descriptor& pulse,
                              const std::stop_token& stop) {
  bool was_told = false;
  for (absl::Duration left = kLongestStart; !coordinator.Await(kLook); left -= kLook) {
    ReapChildren(coordinator.pid());
    if (stop.stop_requested() && !std::exchange(was_told, true)) {
      coordinator.Signal(SIGTERM);
      coordinator.Signal(SIGCONT);
      left = kLongestSilence;
    }
    for (char beats[256]; recv(pulse.number(), beats, sizeof(beats), MSG_DONTWAIT) > 0;)
      left = kLongestSilence;
    if (left > absl::ZeroDuration()) continue;
    coordinator.Signal(SIGKILL);
    coordinator.Await(kLongestSilence);
    return {128 + SIGKILL, "was frozen"};
  }
  return coordinator.Poll().value();
}

}  // namespace

absl::Status Serve(const Options& options) {
  if (options.launcher == "kubernetes") return Execute(CommandFor(options, options.listen));
  const std::stop_token stop = StopOnSignals();
  AdoptOrphans();
  const Descriptor output(dup(STDERR_FILENO));
  const TemporaryDirectory scratch;
  const Path address_file = scratch / "address";
  for (int quick_deaths = 0; !stop.stop_requested();) {
    // The workers call the port that the first one took.
    std::vector<std::string> command =
        CommandFor(options, ReadFile(address_file).value_or(options.listen));
    command.insert(command.end(), {"--address-file", address_file, "--pulse"});
    const absl::Time start = SteadyNow();
    DW_ASSIGN_OR_RETURN(const auto pulse, MakeSocketPair());
    DW_ASSIGN_OR_RETURN(ChildProcess coordinator,
                        ChildProcess::Start(command, output, pulse.second));
    const auto [code, description] = AwaitEnd(coordinator, pulse.first, stop);
    if (code == kExitDone || code == kExitInterrupted) break;
    if (code == kExitBadInput) return InvalidArgument("the coordinator could not start");
    quick_deaths = SteadyNow() - start < kQuick ? quick_deaths + 1 : 0;
    if (stop.stop_requested() || !Exists(address_file) || quick_deaths >= kMostQuickDeaths)
      return absl::AbortedError("the coordinator " + description);
    std::cerr << "restarting, because the coordinator " << description << '\n';
  }
  return WasInterrupted() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

}  // namespace dreamweir::cli
