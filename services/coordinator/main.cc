// Holds experiments, and starts and watches their workers. It is never on the data path.
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "common/base/flags.h"
#include "common/base/logging.h"
#include "common/base/memory.h"
#include "common/rpc/credentials.h"
#include "services/coordinator/api/experiment_service.h"
#include "services/coordinator/api/membership_service.h"
#include "services/coordinator/api/monitoring.h"
#include "services/coordinator/api/pages.h"
#include "services/coordinator/api/web_page.h"
#include "services/coordinator/experiments/admission.h"
#include "services/coordinator/launchers/kubernetes/launcher.h"
#include "services/coordinator/launchers/kubernetes/pod_keeper.h"

namespace dreamweir::coordinator {
namespace {

struct Flags {
  std::string listen = absl::StrCat(rpc::kLoopback, ":0");
  std::string metrics_listen = listen;
  std::string web_listen = "off";
  std::string advertise;
  bool insecure = false;
  bool pulse = false;
  std::string launcher = "local";
  int max_running = 0;
  Path state_dir, runs_dir, run_dir, sweep_dir;
  std::string run_url;
  Path users, address_file;
  std::string workers_config;
  Path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
};

struct Cluster {
  kubernetes::Api api;
  kubernetes::Installation installation;
};

absl::StatusOr<Cluster> FindCluster(const Flags& flags,
                                    const std::optional<rpc::Credentials>& credentials) {
  DW_ASSIGN_OR_RETURN(auto api, kubernetes::Api::InCluster(flags.service_account));
  if (flags.workers_config.empty() || flags.advertise.empty())
    return InvalidArgument("--launcher kubernetes needs --workers-config and --advertise");
  DW_ASSIGN_OR_RETURN(auto installation, kubernetes::Installation::Read(api, flags.workers_config));
  installation.coordinator = flags.advertise;
  installation.credentials = credentials;
  installation.insecure = flags.insecure;
  return Cluster{std::move(api), std::move(installation)};
}

// The other arguments must outlive `host`.
void ChooseLauncher(const Flags& flags, const std::optional<rpc::Credentials>& credentials,
                    const std::optional<Cluster>& cluster, CoordinatorContext& host) {
  host.make_launcher = [&](const v1::StoredExperiment& experiment, const RunDirectory& run) {
    const v1::ExperimentStatus& status = experiment.status();
    if (cluster) {
      return kubernetes::MakeLauncher(cluster->api, cluster->installation, experiment.spec(),
                                      FactsOf(experiment), status, experiment.has_run());
    }
    if (!host.is_local) return std::make_unique<Launcher>();
    CredentialFiles own;
    const bool lasts = !flags.state_dir.empty();
    if (credentials && lasts) {
      own = {rpc::WorkerCredentials(*credentials, status.id()),
             absolute(flags.state_dir / "workers" / status.id())};
    }
    return MakeLocalLauncher(status, run, host.address, /*outlive=*/lasts, std::move(own));
  };
  if (!cluster) return;
  host.check = [&](const v1::ExperimentSpec& spec, const config::EnvFacts& env) {
    return kubernetes::PlanRun(cluster->installation, spec, env, {}).status();
  };
}

absl::StatusOr<RunStorage> FindStorage(const Flags& flags) {
  if (!flags.run_url.empty()) return RunStorage(flags.run_url, RunStorage::Layout::kOneRun);
  if (!storage::IsUrl(flags.runs_dir.string())) return RunStorage();
  DW_ASSIGN_OR_RETURN(const std::string url, storage::NormalizeUrl(flags.runs_dir.string()));
  return RunStorage(
      url, flags.launcher == "local" ? RunStorage::Layout::kShared : RunStorage::Layout::kSeparate);
}

// By default, Kubernetes does not apply fsGroup to a ReadWriteMany volume.
absl::Status CheckWritable(const Path& runs) {
  if (!Exists(runs) || access(runs.c_str(), W_OK) == 0) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("user ", geteuid(), " cannot write to ", runs.string(),
                   "; give the volume to that user, set podSecurityContext to its owner, or keep "
                   "the runs in object storage"));
}

void KeepSweeping(const Cluster& cluster, const Coordinator& coordinator,
                  const std::stop_token& stop) {
  do {
    const absl::Status status = CatchExceptions([&] {
      return kubernetes::Sweep(cluster.api, cluster.installation,
                               [&] { return coordinator.List(); });
    });
    if (!status.ok()) spdlog::warn("{}", status.message());
  } while (SleepFor(absl::Minutes(1), stop));
}

absl::Status Serve(const Flags& flags, const std::stop_token& stop) {
  DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(flags.metrics_listen), "--metrics-listen"));
  if (flags.web_listen != "off")
    DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(flags.web_listen), "--web-listen"));
  if (!flags.advertise.empty())
    DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(flags.advertise), "--advertise"));
  DW_ASSIGN_OR_RETURN(const auto credentials, rpc::ReadCredentials());
  std::optional<Cluster> cluster;
  if (flags.launcher == "kubernetes") {
    DW_ASSIGN_OR_RETURN(cluster, FindCluster(flags, credentials));
  }
  CoordinatorContext host{.secure = credentials.has_value(),
                          .serves_one_run = !flags.run_dir.empty(),
                          .is_local = flags.launcher == "local"};
  ChooseLauncher(flags, credentials, cluster, host);
  DW_ASSIGN_OR_RETURN(host.storage, FindStorage(flags));
  const Access access(credentials, flags.users);
  DW_RETURN_IF_ERROR(access.CheckUsers());

  Descriptor lock;
  Path directory = host.serves_one_run ? flags.run_dir : flags.sweep_dir;
  if (!flags.state_dir.empty()) {
    DW_RETURN_IF_ERROR(MakeDirectories(flags.state_dir));
    DW_ASSIGN_OR_RETURN(lock, LockDirectory(flags.state_dir));
    directory = flags.runs_dir.empty() || storage::IsUrl(flags.runs_dir.string())
                    ? flags.state_dir / "runs"
                    : flags.runs_dir;
    if (cluster) DW_RETURN_IF_ERROR(CheckWritable(directory));
  }
  DW_ASSIGN_OR_RETURN(
      Store store,
      Store::Open(flags.state_dir.empty() ? Path() : flags.state_dir / "coordinator.sqlite"));
  Coordinator::Options options{.directory = weakly_canonical(absolute(directory)),
                               .most_running = flags.max_running,
                               .hands_over = cluster.has_value()};
  if (host.is_local) options.memory = static_cast<double>(FindMemoryLimit().bytes);
  Coordinator coordinator(host, std::move(store), options);
  ExperimentService experiments(coordinator, access);
  MembershipService membership(coordinator, access);
  const auto accepts = [&](std::string_view token) { return access.Identify(token).has_value(); };
  DW_ASSIGN_OR_RETURN(const rpc::Server server,
                      rpc::Server::Start(flags.listen, {&experiments, &membership},
                                         {.insecure = flags.insecure, .accepts = accepts}));
  DW_ASSIGN_OR_RETURN(
      const auto pages,
      PageServer::Start(flags.metrics_listen, {{"/metrics", "text/plain; version=0.0.4",
                                                [&] { return MetricsPage(coordinator.List()); }},
                                               {"/targets", "application/json",
                                                [&] { return TargetsPage(coordinator.List()); }}}));
  host.address = flags.advertise.empty() ? server.address() : flags.advertise;
  host.metrics_address = pages->address();
  DW_RETURN_IF_ERROR(coordinator.Open());
  spdlog::info("listening on {}; metrics on {}", server.address(), pages->address());
  if (!flags.address_file.empty())
    DW_RETURN_IF_ERROR(WriteFileAtomically(flags.address_file, server.address()));

  std::jthread web_page;
  if (flags.web_listen != "off") {
    web_page = std::jthread(
        std::bind_front(KeepWebPage, flags.web_listen, server.address(), flags.insecure));
  }
  std::jthread sweeper;
  if (cluster)
    sweeper =
        std::jthread(std::bind_front(KeepSweeping, std::cref(*cluster), std::cref(coordinator)));
  coordinator.Run(stop, [&] {
    if (flags.pulse) send(STDIN_FILENO, ".", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  });
  return WasInterrupted() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

int Main(int argc, char** argv) {
  // Workers inherit this. By default an idle OpenMP thread spins, on a core that another process
  // needs.
  setenv("OMP_WAIT_POLICY", "PASSIVE", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  const std::stop_token stop = StopOnSignals();
  Flags flags;
  CLI::App app("Dreamweir's coordinator. `dreamweir serve` and `dreamweir train` start it.",
               "dreamweir-coordinator");
  app.add_option("--listen", flags.listen, "HOST:PORT; port 0 takes a free one")
      ->capture_default_str();
  app.add_option("--metrics-listen", flags.metrics_listen, "The same for /metrics and /targets")
      ->capture_default_str();
  app.add_option("--web-listen", flags.web_listen, "The same for the web page, or off")
      ->capture_default_str();
  app.add_option("--advertise", flags.advertise,
                 "HOST:PORT for workers to call, if that is not --listen");
  app.add_flag("--insecure", flags.insecure,
               "Without DREAMWEIR_CREDENTIALS, serve anybody, also beyond loopback");
  app.add_option("--address-file", flags.address_file, "Gets the address, once it listens");
  app.add_flag("--pulse", flags.pulse,
               "Keep writing to the socket that is its standard input, while it lives");
  app.add_option("--launcher", flags.launcher, "How workers are started")
      ->check(CLI::IsMember({"local", "kubernetes", "manual"}))
      ->capture_default_str();
  app.add_option("--max-running", flags.max_running, "Further experiments wait; 0 is no limit")
      ->check(CLI::NonNegativeNumber);
  app.add_option(
      "--runs-dir", flags.runs_dir,
      "Holds the runs: a directory or s3://BUCKET/PATH; by default runs/ in --state-dir");
  app.add_option("--run-url", flags.run_url,
                 "With --run-dir: the s3://BUCKET/PATH to upload it to");
  app.add_option("--users", flags.users,
                 "A file with a line NAME ROLE TOKEN for each further token");
  app.add_option("--workers-config", flags.workers_config,
                 "On Kubernetes: the ConfigMap with the workers' pod");
  app.add_option("--service-account", flags.service_account,
                 "On Kubernetes: the directory of its token")
      ->capture_default_str();
  CLI::Option_group& storage = *app.add_option_group("Storage");
  storage.add_option("--state-dir", flags.state_dir, "Holds the database");
  storage.add_option("--run-dir", flags.run_dir, "Serves only the run in this directory");
  storage.add_option("--sweep-dir", flags.sweep_dir,
                     "Serves the runs in this directory, without a database");
  storage.require_option(1);
  app.footer("Example: dreamweir-coordinator --listen 127.0.0.1:7340 --state-dir state");
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  InitLogging("coordinator");
  return ReportOutcome(CatchExceptions([&] { return Serve(flags, stop); }));
}

}  // namespace
}  // namespace dreamweir::coordinator

int main(int argc, char** argv) { return dreamweir::coordinator::Main(argc, argv); }
