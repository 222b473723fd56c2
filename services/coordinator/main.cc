// Holds experiments, and starts and watches their workers. It is never on the data path.
#include <spdlog/spdlog.h>

#include <cstdlib>

#include "common/base/flags.h"
#include "common/base/logging.h"
#include "services/coordinator/experiment_service.h"
#include "services/coordinator/membership_service.h"

namespace dreamweir::coordinator {
namespace {

struct Options {
  std::string listen = absl::StrCat(rpc::kLoopback, ":0");
  std::string launcher = "local";
  Path state_dir;
  Path run_dir;
  Path address_file;
};

absl::Status Serve(const Options& options, const std::stop_token& stop) {
  Host host{.metrics = telemetry::Metrics({{"role", "coordinator"}}),
            .serves_one_run = !options.run_dir.empty(),
            .by_hand = options.launcher == "manual"};
  Descriptor lock;
  if (!host.serves_one_run) {
    DW_RETURN_IF_ERROR(MakeDirectories(options.state_dir));
    DW_ASSIGN_OR_RETURN(lock, LockDirectory(options.state_dir));
  }
  Coordinator coordinator(host,
                          std::filesystem::weakly_canonical(std::filesystem::absolute(
                              host.serves_one_run ? options.run_dir : options.state_dir / "runs")));
  ExperimentService experiments(coordinator);
  MembershipService membership(coordinator);
  DW_RETURN_IF_ERROR(host.metrics.Expose(absl::StrCat(rpc::kLoopback, ":0")));
  DW_ASSIGN_OR_RETURN(const rpc::Server server,
                      rpc::Server::Start(options.listen, {&experiments, &membership}));
  coordinator.Open(server.address());
  spdlog::info("listening on {}; metrics on {}", server.address(), host.metrics.address());
  if (!options.address_file.empty()) {
    DW_RETURN_IF_ERROR(WriteFileAtomically(options.address_file, server.address()));
  }
  coordinator.Run(stop);
  return WasInterrupted() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

int Main(int argc, char** argv) {
  // Workers inherit this. By default an idle OpenMP thread spins, on a core that another process
  // needs.
  setenv("OMP_WAIT_POLICY", "PASSIVE", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  const std::stop_token stop = StopOnSignals();
  Options options;
  CLI::App app("Dreamweir's coordinator. `dreamweir serve` and `dreamweir train` start it.",
               "dreamweir-coordinator");
  app.add_option("--listen", options.listen, "HOST:PORT; port 0 takes a free one")
      ->capture_default_str();
  app.add_option("--address-file", options.address_file, "Gets the address, once it listens");
  app.add_option("--launcher", options.launcher, "How workers are started")
      ->check(CLI::IsMember({"local", "manual"}))
      ->capture_default_str();
  CLI::Option_group& storage = *app.add_option_group("Storage");
  storage.add_option("--state-dir", options.state_dir, "Holds a run directory for each experiment");
  storage.add_option("--run-dir", options.run_dir, "Serves only the run in this directory");
  storage.require_option(1);
  app.footer("Example: dreamweir-coordinator --listen 127.0.0.1:7340 --state-dir state");
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  InitLogging("coordinator");
  return ReportOutcome(CatchExceptions([&] { return Serve(options, stop); }));
}

}  // namespace
}  // namespace dreamweir::coordinator

int main(int argc, char** argv) { return dreamweir::coordinator::Main(argc, argv); }
