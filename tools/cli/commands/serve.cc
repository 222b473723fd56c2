// `dreamweir serve`: a coordinator, which it restarts if that is killed or frozen.
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {
namespace {

struct ServeOptions {
  void Declare(CLI::App& app) {
    app.add_option("--listen", listen, "HOST:PORT")->capture_default_str();
    app.add_option("--state-dir", state_dir, "Holds the database")->capture_default_str();
    app.add_option(
        "--runs-dir", runs_dir,
        "Holds the runs: a directory or s3://BUCKET/PATH; by default runs/ in --state-dir");
    app.add_option("--users", users, "A file with a line NAME ROLE TOKEN for each further token");
    app.add_option("--metrics-listen", metrics_listen,
                   "HOST:PORT for Prometheus: /metrics and /targets")
        ->capture_default_str();
    app.add_option("--web-listen", web_listen, "HOST:PORT for the web page, or off")
        ->capture_default_str();
    app.add_option("--advertise", advertise,
                   "HOST:PORT for workers to call, if that is not --listen");
    app.add_flag("--insecure", insecure,
                 "Without DREAMWEIR_CREDENTIALS, serve anybody, also beyond loopback");
    app.add_option("--max-running", max_running, "Further experiments wait; 0 is no limit")
        ->check(CLI::NonNegativeNumber);
    app.add_option("--workers-config", workers_config,
                   "On Kubernetes: the ConfigMap with the workers' pod");
    app.add_option("--service-account", service_account,
                   "On Kubernetes: the directory of its token, if it is not the usual one");
    app.add_option("--launcher", launcher, "How workers are started; manual leaves it to you")
        ->check(CLI::IsMember({"local", "kubernetes", "manual"}))
        ->capture_default_str();
  }

  std::string listen = kDefaultAddress;
  std::string state_dir = "dreamweir-state";
  std::string launcher = "local";
  std::string metrics_listen = "127.0.0.1:0";
  std::string web_listen = "127.0.0.1:0";
  std::string advertise, runs_dir, users, workers_config, service_account;
  int max_running = 0;
  bool insecure = false;
};

constexpr int kMostQuickDeaths = 5;
constexpr absl::Duration kQuick = absl::Seconds(10);
constexpr absl::Duration kLook = absl::Milliseconds(200);
// A frozen coordinator's successor must come well before the workers' default timeout.
constexpr absl::Duration kLongestSilence = absl::Seconds(20);
constexpr absl::Duration kLongestStart = absl::Minutes(2);

std::vector<std::string> CommandFor(const ServeOptions& options, const std::string& listen) {
  std::vector<std::string> command = {SiblingProgram("dreamweir-coordinator")};
  for (const auto& [flag, value] : {std::pair{"--listen", listen},
                                    {"--launcher", options.launcher},
                                    {"--state-dir", options.state_dir},
                                    {"--runs-dir", options.runs_dir},
                                    {"--users", options.users},
                                    {"--metrics-listen", options.metrics_listen},
                                    {"--web-listen", options.web_listen},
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

absl::Status Serve(const ServeOptions& options) {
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

}  // namespace

const Command kServe = {.name = {"serve", "Run a long-lived coordinator"},
                        .example = "serve --listen 127.0.0.1:7340 --state-dir state",
                        .declare = Bind<ServeOptions, Serve>,
                        .uses_coordinator = true};

}  // namespace dreamweir::cli
