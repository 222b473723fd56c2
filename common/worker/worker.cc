#include "common/worker/worker.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "common/base/flags.h"
#include "common/base/logging.h"
#include "common/base/version.h"
#include "common/config/env_settings.h"
#include "common/config/resources/gpus.h"
#include "common/data/space_proto.h"
#include "common/formats/encoder_file.h"
#include "common/rpc/credentials.h"
#include "common/worker/placement.h"

namespace dreamweir {
namespace {

constexpr char kCoordinator[] = "the coordinator";
// This applies until the experiment's own timeout is known.
constexpr absl::Duration kRegistrationTimeout = absl::Seconds(30);

// This runs before registering, since a worker that fails after that takes the run with it.
absl::Status CheckHost(const std::string& host, int port, bool insecure) {
  if (host == "0.0.0.0" || host == "[::]")
    return InvalidArgument("other workers could not call ", host, "; give one address");
  return rpc::Server::Start(absl::StrCat(host, ":", port), {}, {.insecure = insecure}).status();
}

absl::StatusOr<v1::RegisterResponse> Register(const std::string& address,
                                              v1::RegisterRequest request,
                                              const std::stop_token& signal) {
  const Membership coordinator(kCoordinator, address, kRegistrationTimeout);
  for (const absl::Time start = SteadyNow();; SleepFor(absl::Milliseconds(100), signal)) {
    const absl::Duration waited = SteadyNow() - start;
    request.set_waited_seconds(absl::ToDoubleSeconds(waited));
    auto response = coordinator.CallOnce(&v1::MembershipService::Stub::Register, request, signal);
    if (!absl::IsUnavailable(response.status()) || waited > kRegistrationTimeout) return response;
  }
}

// Returns whether a restart would not help. It does help after a lost peer or an exception in a
// collective, and it may after any failure of an environment.
bool IsFatal(v1::Role role, const absl::Status& status) {
  return (role == v1::ROLE_LEARNER || role == v1::ROLE_REPLAY) && !status.ok() &&
         !absl::IsUnavailable(status) && !absl::IsInternal(status);
}

config::LoopPlan LoopOf(const v1::WorkerId& id, const v1::ExperimentSpec& spec) {
  if (id.role() == v1::ROLE_EVALUATOR) return {.spec = config::ForEvaluation(spec)};
  for (config::LoopPlan& loop : config::LoopsOf(spec)) {
    const bool is_learner = id.role() == v1::ROLE_LEARNER;
    if ((is_learner ? loop.learner_group : loop.actor_group) == config::GroupOf(id.dream()))
      return std::move(loop);
  }
  throw std::logic_error("the coordinator admitted a worker that the experiment has no loop for");
}

}  // namespace

int Worker::Main(int argc, char** argv, v1::Role role,
                 absl::FunctionRef<absl::Status(Worker&)> body) {
  const std::stop_token signal = StopOnSignals();
  const std::string program = "dreamweir-" + RoleName(role);
  Flags flags;
  CLI::App app(
      "One worker of a Dreamweir experiment. A coordinator starts it, unless its launcher is "
      "manual.",
      program);
  app.add_option("--coordinator", flags.coordinator, "HOST:PORT")
      ->envname("DREAMWEIR_COORDINATOR")
      ->required();
  app.add_option("--experiment", flags.experiment, "The experiment's id")->required();
  app.add_option("--index", flags.index,
                 "Among the workers of this role; by default RANK, SLURM_PROCID or 0")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--host", flags.host, "Its address on this machine, for the other workers")
      ->envname("DREAMWEIR_HOST")
      ->capture_default_str();
  app.add_option("--port", flags.port, "For gRPC; by default a free one")
      ->check(CLI::Range(0, 65'535));
  app.add_option("--metrics-port", flags.metrics_port, "The same for Prometheus")
      ->check(CLI::Range(0, 65'535));
  app.add_option("--advertise", flags.advertise,
                 "HOST:PORT for the others to call, if that is not its own");
  app.add_flag("--insecure", flags.insecure,
               "Without DREAMWEIR_CREDENTIALS, serve anybody, also beyond loopback");
  app.add_option("--start", flags.start, "Join only this start of the experiment, counted from 1");
  if (role != v1::ROLE_EVALUATOR)
    app.add_flag("--dream", flags.dream, "Be one of those under the experiment's dream section");
  if (role != v1::ROLE_REPLAY) {
    app.add_option(
           "--gpu", flags.gpu,
           "Among those visible; by default LOCAL_RANK, SLURM_LOCALID or the index, wrapped around")
        ->check(CLI::NonNegativeNumber);
  }
  // These are for the coordinator's own launchers.
  app.add_option("--local-index", flags.local_index)->group("");
  app.add_option("--cores", flags.cores)->group("");
  app.add_option("--auto-device", flags.auto_device)->group("");
  app.add_option("--credentials", flags.credentials)->group("");
  app.footer("Example: " + program + " --coordinator 127.0.0.1:7340 --experiment cartpole-1");
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  return ReportOutcome(CatchExceptions([&] { return Join(flags, role, body, signal); }));
}

absl::Status Worker::Join(Flags flags, v1::Role role, absl::FunctionRef<absl::Status(Worker&)> body,
                          const std::stop_token& signal) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): No other thread reads the environment yet.
  if (!flags.credentials.empty()) setenv(rpc::kCredentialsVariable, flags.credentials.c_str(), 1);
  DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(flags.coordinator), "--coordinator"));
  if (!flags.advertise.empty())
    DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(flags.advertise), "--advertise"));
  if (std::ranges::count(flags.host, ':') > 1 && !flags.host.starts_with('['))
    flags.host = absl::StrCat("[", flags.host, "]");
  DW_RETURN_IF_ERROR(Annotate(CheckHost(flags.host, flags.port, flags.insecure), "--host"));
  DW_ASSIGN_OR_RETURN(const Placement placement, ReadPlacement(flags.index, std::getenv));
  flags.local_index = flags.local_index.value_or(placement.local_index);
  InitLogging(WorkerName(role, placement.index, flags.dream));

  v1::RegisterRequest request;
  request.set_version(kVersion);
  if (flags.start) request.set_start(*flags.start);
  if (placement.count) request.set_count(*placement.count);
  v1::WorkerId& id = *request.mutable_worker();
  id.set_experiment(flags.experiment);
  id.set_role(role);
  id.set_index(placement.index);
  id.set_dream(flags.dream);
  id.set_pid(getpid());
  id.set_incarnation(UniqueId() | 1);
  DW_ASSIGN_OR_RETURN(v1::RegisterResponse registration,
                      Register(flags.coordinator, request, signal));
  return Worker(std::move(flags), id, std::move(registration)).Run(body, signal);
}

GpuRequest Worker::gpu() const {
  if (flags_.gpu) return {*flags_.gpu, true};
  if (registration_.by_hand()) return {flags_.local_index.value_or(0)};
  return config::AssignGpu(experiment(), id_, registration_.first_gpu());
}

Worker::Worker(Flags flags, v1::WorkerId id, v1::RegisterResponse registration)
    : flags_(std::move(flags)),
      id_(std::move(id)),
      registration_(std::move(registration)),
      loop_(LoopOf(id_, experiment())),
      coordinator_(kCoordinator, flags_.coordinator, timeout()),
      metrics_({{"experiment", id_.experiment()},
                {"role", RoleName(id_.role())},
                {"group", GroupName(id_.dream())},
                {"index", absl::StrCat(id_.index())}}) {}

absl::Status Worker::Run(absl::FunctionRef<absl::Status(Worker&)> body,
                         const std::stop_token& signal) {
  DW_RETURN_IF_ERROR(metrics_.Expose(absl::StrCat(host(), ":", flags_.metrics_port)));
  v1::HeartbeatRequest introduction;
  *introduction.mutable_worker() = id_;
  introduction.set_metrics_address(metrics_.address());
  Heartbeat& heartbeat = heartbeat_.emplace(coordinator_, std::move(introduction), timeout());
  ExpectWritesOf(0);
  const std::stop_callback on_signal(signal, [&] { heartbeat.RequestExit(); });

  SignOff(CatchExceptions([&] {
    DW_RETURN_IF_ERROR(PrepareFiles());
    spdlog::info("joined {}; metrics on {}", id_.experiment(), metrics_.address());
    DW_RETURN_IF_ERROR(LearnSpaces());
    return body(*this);
  }));
  return *outcome_;
}

absl::Status Worker::PrepareFiles() {
  if (has_own_directory()) {
    // A process that is restarted in the same place finds what its predecessor could not upload.
    const RunDirectory own(Path(registration_.run_dir()) / ".workers" / WorkerNameOf(id_));
    DW_RETURN_IF_ERROR(AwaitStorage([&]() -> absl::Status {
      DW_ASSIGN_OR_RETURN(storage::Mirror mirror,
                          TakeOverFiles(id_, loop_, own, registration_.url()));
      uploader_.emplace(std::move(mirror), std::bind_front(&Worker::OnUploadFailure, this));
      return absl::OkStatus();
    }));
    directory_ = PinnedDirectory::Open(own.root());
  }
  if (registration_.by_hand() && Exists(run().logs())) {
    DW_RETURN_IF_ERROR(
        AlsoLogTo(run().log(spdlog::default_logger()->name()), *spdlog::default_logger()));
  }
  return AwaitStorage([&] { return DownloadInputs(id_, run(), loop_, inputs_); });
}

absl::Status Worker::AwaitStorage(absl::FunctionRef<absl::Status()> attempt) {
  const Waiting waiting(*this, "its downloads");
  absl::Status status = attempt();
  if (absl::IsUnavailable(status)) Warn(absl::StrCat("downloads are delayed: ", status.message()));
  const absl::Time deadline = SteadyNow() + kLongestUploadWait;
  while (absl::IsUnavailable(status) && SteadyNow() < deadline) {
    if (!SleepFor(absl::Seconds(2), exit())) return absl::CancelledError("interrupted");
    status = attempt();
  }
  return status;
}

void Worker::OnUploadFailure(const absl::Status& failure) {
  v1::Report report;
  report.set_upload_failed(true);
  if (absl::IsAborted(failure)) report.set_error(failure.message());
  Report(report);
  if (SteadyNow() - warned_of_uploads_ < absl::Minutes(10)) return;
  warned_of_uploads_ = SteadyNow();
  Warn(DescribeUploadFailure(failure));
}

absl::Status Worker::FinishUploads(absl::Duration patience) {
  if (!uploader_) return absl::OkStatus();
  const Waiting waiting(*this, kUploadWait);
  spdlog::default_logger()->flush();
  uploader_->Flush();
  return Annotate(uploader_->AwaitFlush(patience).value_or(
                      absl::UnavailableError("cannot reach " + registration_.url())),
                  kUploadError);
}

void Worker::Report(const v1::Report& report) {
  const absl::Status uploaded =
      report.finished().empty() ? absl::OkStatus() : FinishUploads(kLongestUploadWait);
  if (uploaded.ok()) return heartbeat_->Report(report);
  v1::Report failure;
  failure.set_error(uploaded.message());
  failure.set_fatal(true);
  heartbeat_->Report(failure);
}

absl::Status Worker::LearnSpaces() {
  if (registration_.has_spaces()) {
    DW_ASSIGN_OR_RETURN(spaces_, FromProto(registration_.spaces()));
  } else if (id_.role() != v1::ROLE_REPLAY) {
    config::EnvFacts env;
    DW_RETURN_IF_ERROR(
        WaitFor("its environment", [&] { return envs::CheckWithEnv(env)(experiment()); }));
    spaces_ = std::move(env.spaces);
    v1::Report report;
    *report.mutable_spaces() = ToProto(spaces_);
    Report(report);
  }
  if (!registration_.has_encoder() || id_.role() == v1::ROLE_REPLAY) return absl::OkStatus();
  spaces_.encoder = std::make_shared<UserEncoder>(UserEncoder{registration_.encoder()});
  return CheckEncoderFits(registration_.encoder(), spaces_);
}

void Worker::SignOff(const absl::Status& status) {
  if (outcome_) return;
  outcome_ = absl::IsCancelled(status) && exit().stop_requested() ? absl::OkStatus() : status;
  if (outcome_->ok()) outcome_ = FinishUploads(kLongestUploadWait);
  v1::Report last;
  last.set_error(WithRealPaths(outcome_->message()));
  last.set_fatal(IsFatal(id_.role(), *outcome_));
  Report(last);
  if (!outcome_->ok()) FinishUploads(absl::Seconds(3)).IgnoreError();
  outcome_->Update(heartbeat_->Close());
}

absl::Duration Worker::ExpectWritesOf(int64_t bytes) {
  constexpr double kSlowestDisk = 2 << 20;  // In bytes a second.
  // A server elsewhere is waited for in one call, under its own limit.
  const bool is_remote = spec().env().id().starts_with(envs::kRemote);
  const absl::Duration patience =
      2 * timeout() + absl::Seconds(static_cast<double>(bytes) / kSlowestDisk +
                                    (is_remote ? spec().env().timeout_seconds() : 0));
  heartbeat_->SetPatience(patience);
  return patience;
}

void Worker::AwaitExit() {
  WaitFor("the end of the run", [&] { SleepFor(absl::InfiniteDuration(), exit()); });
}

void Worker::ReportVideo(const std::string& stem, const std::string& kind, const Weights& shown) {
  if (!Exists(run().videos() / (stem + ".gif"))) return;
  v1::Report report;
  v1::NewVideo& video = *report.add_videos();
  video.set_file(stem + ".gif");
  video.set_kind(kind);
  video.set_env_steps(shown.env_steps);
  video.set_updates(shown.updates);
  Report(report);
}

void Worker::ReportDevice(const std::string& description) {
  spdlog::info("computing on {}", description);
  v1::Report report;
  report.set_device(description);
  Report(report);
}

void Worker::Warn(const std::string& warning) {
  spdlog::warn("{}", warning);
  v1::Report report;
  report.add_warnings(WithRealPaths(warning));
  Report(report);
}

absl::StatusOr<std::unique_ptr<envs::Env>> Worker::MakeEnv(envs::BatchOptions options) {
  const Waiting waiting(*this, "its environments to start");
  options.seed = Seed("envs");
  options.stop = exit();
  DW_ASSIGN_OR_RETURN(auto env, envs::MakeEnv(spec().env(), options));
  DW_RETURN_IF_ERROR(CheckSameSpaces(env->spaces(), spaces_));
  return env;
}

absl::Status Worker::CheckSeesRun() const {
  if (has_own_directory()) return directory_.status();
  return Annotate(directory_.ok() ? run().CheckHoldsRun() : directory_.status(),
                  "this role needs the coordinator's run directory at the same path");
}

uint64_t Worker::Seed(std::string_view purpose) const {
  const uint64_t seed = id_.dream() ? DeriveSeed(spec().seed(), "dream") : spec().seed();
  return DeriveSeed(seed, purpose, id_.role(), id_.index(), registration_.generation(),
                    registration_.restarts());
}

absl::StatusOr<rpc::Server> Worker::Serve(const std::vector<grpc::Service*>& services,
                                          rpc::ServerLimits limits) {
  limits.insecure = flags_.insecure;
  auto server = rpc::Server::Start(absl::StrCat(host(), ":", flags_.port), services, limits);
  if (server.ok())
    heartbeat_->SetAddress(flags_.advertise.empty() ? server->address() : flags_.advertise);
  return server;
}

absl::StatusOr<std::vector<std::string>> Worker::Find(v1::Role role, bool dream) {
  const Waiting waiting(*this, absl::StrCat(dream ? "dream " : "", RoleName(role), " start-up"));
  v1::FindWorkersRequest request;
  *request.mutable_worker() = id_;
  request.set_role(role);
  request.set_dream(dream);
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

Worker::Waiting::Waiting(Worker& worker, const std::string& cause) : worker_(worker) {
  worker_.heartbeat_->SetWaitingFor(
      cause, &worker.metrics_.Counter("wait_seconds_total", "Time spent waiting, by cause.",
                                      {{"cause", cause}}));
}

Worker::Waiting::~Waiting() { worker_.heartbeat_->SetWaitingFor(""); }

}  // namespace dreamweir
