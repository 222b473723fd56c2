#include "common/clients/worker.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/flags.h"
#include "common/base/logging.h"

namespace dreamweir::clients {
namespace {

constexpr char kCoordinator[] = "the coordinator";
// Until the experiment's own timeout is known.
constexpr absl::Duration kRegistrationTimeout = absl::Seconds(30);

}  // namespace

int Worker::Main(int argc, char** argv, v1::Role role,
                 absl::FunctionRef<absl::Status(Worker&)> body) {
  const std::stop_token signal = StopOnSignals();
  const std::string program = "dreamweir-" + telemetry::RoleName(role);
  std::string address;
  std::string experiment;
  int index = 0;
  CLI::App app("One worker of a Dreamweir experiment. A coordinator starts it.", program);
  app.add_option("--coordinator", address, "HOST:PORT")->required();
  app.add_option("--experiment", experiment, "The experiment's id")->required();
  app.add_option("--index", index, "Among the workers of this role, from 0");
  app.footer("Example: " + program + " --coordinator 127.0.0.1:7340 --experiment cartpole-1");
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  InitLogging(telemetry::WorkerName(role, index));

  return ReportOutcome(CatchExceptions([&]() -> absl::Status {
    DW_RETURN_IF_ERROR(rpc::CheckAddress(address));
    v1::RegisterRequest request;
    v1::WorkerId& id = *request.mutable_worker();
    id.set_experiment(experiment);
    id.set_role(role);
    id.set_index(index);
    id.set_pid(getpid());
    const Membership coordinator(kCoordinator, address, kRegistrationTimeout);
    DW_ASSIGN_OR_RETURN(v1::RegisterResponse registration,
                        coordinator.Call(&v1::MembershipService::Stub::Register, request, signal));
    return Worker(address, id, std::move(registration)).Run(body, signal);
  }));
}

Worker::Worker(const std::string& coordinator, v1::WorkerId id, v1::RegisterResponse registration)
    : id_(std::move(id)),
      registration_(std::move(registration)),
      coordinator_(kCoordinator, coordinator, timeout()),
      metrics_({{"experiment", id_.experiment()},
                {"role", telemetry::RoleName(id_.role())},
                {"index", absl::StrCat(id_.index())}}) {}

absl::Status Worker::Run(absl::FunctionRef<absl::Status(Worker&)> body,
                         const std::stop_token& signal) {
  DW_RETURN_IF_ERROR(metrics_.Expose(rpc::kLoopback));
  v1::HeartbeatRequest introduction;
  *introduction.mutable_worker() = id_;
  introduction.set_metrics_address(metrics_.address());
  Heartbeat& heartbeat = heartbeat_.emplace(coordinator_, std::move(introduction), timeout());
  const std::stop_callback on_signal(signal, [&] { heartbeat.RequestExit(); });
  spdlog::info("joined {}; metrics on {}", id_.experiment(), metrics_.address());

  SignOff(CatchExceptions([&] { return body(*this); }));
  return *outcome_;
}

void Worker::SignOff(const absl::Status& status) {
  if (outcome_) return;
  outcome_ = absl::IsCancelled(status) && exit().stop_requested() ? absl::OkStatus() : status;
  v1::Report last;
  last.set_error(outcome_->message());
  Report(last);
  outcome_->Update(heartbeat_->Close());
}

void Worker::AwaitExit() {
  WaitFor("the end of the run", [&] { SleepFor(absl::InfiniteDuration(), exit()); });
}

uint64_t Worker::Seed(std::string_view purpose) const {
  return DeriveSeed(spec().seed(), purpose, id_.role(), id_.index(), registration_.generation(),
                    registration_.restarts());
}

absl::StatusOr<rpc::Server> Worker::Serve(const std::vector<grpc::Service*>& services) {
  auto server = rpc::Server::Start(absl::StrCat(rpc::kLoopback, ":0"), services);
  if (server.ok()) heartbeat_->SetAddress(server->address());
  return server;
}

absl::StatusOr<std::vector<std::string>> Worker::Find(v1::Role role) {
  const Waiting waiting(*this, telemetry::RoleName(role) + " start-up");
  v1::FindWorkersRequest request;
  *request.mutable_worker() = id_;
  request.set_role(role);
  // This ends: the coordinator fails a run whose workers die or stay silent.
  do {
    DW_ASSIGN_OR_RETURN(
        const v1::FindWorkersResponse response,
        coordinator_.Call(&v1::MembershipService::Stub::FindWorkers, request, exit()));
    const auto& found = response.addresses();
    if (std::ranges::find(found, "") == found.end()) return std::vector(found.begin(), found.end());
  } while (SleepFor(absl::Milliseconds(50), exit()));
  return absl::CancelledError("interrupted");
}

Worker::Waiting::Waiting(Worker& worker, const std::string& cause)
    : worker_(worker),
      seconds_(worker.metrics_.Counter("wait_seconds_total", "Time spent waiting, by cause.",
                                       {{"cause", cause}})) {
  worker_.heartbeat_->SetWaitingFor(cause);
}

Worker::Waiting::~Waiting() {
  seconds_.Increment(absl::ToDoubleSeconds(SteadyNow() - start_));
  worker_.heartbeat_->SetWaitingFor("");
}

}  // namespace dreamweir::clients
