// `dreamweir sweep`: every combination of some settings and seeds, and then their comparison.
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <iostream>

#include "common/envs/remote/python_command.h"
#include "common/rpc/credentials.h"
#include "common/run/summary.h"
#include "common/storage/object_folder.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/own_coordinator.h"
#include "tools/cli/run_copy.h"
#include "tools/cli/sweep/runs.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct SweepOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    app.add_option("--grid", grid, "KEY=A,B: the values to try. Give it once for each key")
        ->allow_extra_args(false);
    app.add_option("--seeds", seeds, "Such as 0-4 or 1,5,9; by default the experiment's own");
    app.add_option(
        "--sweep-dir", directory,
        "Where the runs go. One that holds a sweep is resumed. By default a new one in runs/");
    app.add_option("--coordinator", coordinator, "HOST:PORT of a `dreamweir serve` to run them on")
        ->envname("DREAMWEIR_COORDINATOR");
    app.add_flag("--local", local, "Run them on this machine, whatever DREAMWEIR_COORDINATOR is");
    app.add_option("--max-running", max_running,
                   "On this machine; by default one for every two cores, and 0 is as many as fit "
                   "the memory")
        ->check(CLI::NonNegativeNumber);
    app.add_option("--encoder-pickle", encoder_pickle)->group("");  // For dreamweir.sweep.
  }

  std::vector<std::string> grid;
  std::string seeds, directory, coordinator, encoder_pickle;
  std::optional<int> max_running;
  bool local = false;
};

using Runs = std::vector<SweepRuns::Run>;

absl::Status SweepHere(const SweepOptions& options, SweepRecord& record, Runs& runs) {
  DW_ASSIGN_OR_RETURN(const auto credentials, rpc::ReadCredentials());
  if (credentials && !credentials->can_serve()) rpc::DropCredentials();
  const int most = options.max_running.value_or(std::max(1, AvailableCores() / 2));
  const Path directory = absolute(Path(options.directory));
  DW_ASSIGN_OR_RETURN(
      OwnCoordinator coordinator,
      OwnCoordinator::Start({"--sweep-dir", directory, "--max-running", absl::StrCat(most)},
                            directory / "coordinator.log"));
  absl::Status status = absl::UnavailableError("");
  if (!coordinator.address().empty()) {
    const auto is_lost = [&] { return coordinator.HasEnded(); };
    SweepRuns sweep(Connection(coordinator.address()), record, runs, options.config,
                    options.encoder_pickle);
    status = sweep.RunAll(StopOnSignals(), is_lost);
    if (!status.ok() && !absl::IsUnavailable(status)) status.Update(sweep.StopAll(is_lost));
    runs = sweep.runs();
  }
  const std::string fate = coordinator.Close(/*is_lost=*/absl::IsUnavailable(status));
  AwaitOrphans();
  return absl::IsUnavailable(status) ? absl::AbortedError(fate) : status;
}

absl::Status SweepThere(const SweepOptions& options, SweepRecord& record, Runs& runs) {
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
  {
    SweepRuns sweep(connection, record, runs, options.config, options.encoder_pickle);
    const absl::Status status = sweep.RunAll(StopOnSignals(), [] { return false; });
    runs = sweep.runs();
    DW_RETURN_IF_ERROR(status);
  }
  for (SweepRuns::Run& run : runs) {
    if (run.status.run_dir().empty() || run.status.starts() == 0) continue;
    const Path copy = absolute(options.directory / Path(run.status.id()).filename());
    DW_RETURN_IF_ERROR(Annotate(UpdateCopy(connection, run.status, copy, StopOnSignals()),
                                "fetching " + run.status.id()));
    run.status.set_run_dir(copy);
  }
  return absl::OkStatus();
}

absl::Status Compare(const SweepOptions& options) {
  const Path directory = Path(".") / options.directory;
  DW_ASSIGN_OR_RETURN(const auto command,
                      envs::PythonCommand({"compare", directory.lexically_normal(), "--plot",
                                           (directory / "curves.png").lexically_normal()}));
  std::cout << '\n' << std::flush;
  DW_ASSIGN_OR_RETURN(ChildProcess process,
                      ChildProcess::Start(command, Descriptor(dup(STDOUT_FILENO))));
  while (!process.Poll() && SleepFor(absl::Milliseconds(50), StopOnSignals())) continue;
  return process.Poll() && process.Poll().value().code == 0 ? absl::OkStatus()
                                                            : absl::AbortedError("see above");
}

void Report(const SweepOptions& options, const Runs& runs) {
  v1::ListResponse list;
  Json entries = Json::array();
  for (const SweepRuns::Run& run : runs) {
    if (run.status.id().empty()) continue;
    auto& settings = *(*list.add_experiments() = run.status).mutable_settings();
    for (const std::string& assignment : run.plan.assignments) {  // Also those that are defaults.
      const auto [key, value] =
          std::pair<std::string, std::string>(absl::StrSplit(assignment, absl::MaxSplits('=', 1)));
      if (!settings.contains(key) && !key.starts_with("env.kwargs.")) settings[key] = value;
    }
    entries.push_back(StatusToJson(run.status));
    entries.back()["grid"] = run.plan.assignments;
  }
  std::cout << (options.json ? FormatJson({{"directory", absolute(Path(options.directory))},
                                           {"runs", entries}})
                             : Tabulate(list));
}

absl::Status Sweep(const SweepOptions& given) {
  StopOnSignals();
  SweepOptions options = given;
  if (options.local) options.coordinator.clear();
  if (options.grid.empty() && options.seeds.empty())
    return InvalidArgument("sweep needs --grid KEY=A,B or --seeds 0-2, or both");
  if (options.max_running && !options.coordinator.empty())
    return InvalidArgument("--max-running is for this machine; a coordinator has its own");
  if (storage::IsUrl(options.directory))
    return InvalidArgument("--sweep-dir must be a directory; a coordinator can keep runs at s3://");
  DW_ASSIGN_OR_RETURN(std::vector<PlannedRun> plans,
                      PlanSweep(options, options.grid, options.seeds));
  for (const PlannedRun& plan : plans) {
    if (plan.experiment.spec.stop().ByteSizeLong() == 0)
      return InvalidArgument("the runs would never end; give a limit such as stop.env_steps=1e5");
  }
  if (!options.coordinator.empty()) {  // A wrong address must not leave a sweep behind.
    DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
    DW_RETURN_IF_ERROR(connection.List(StopOnSignals()).status());
  }
  if (options.directory.empty()) {
    DW_ASSIGN_OR_RETURN(options.directory, NewRunDirectory(plans[0].experiment.spec.name()));
  }
  if (RunDirectory(options.directory).CheckHoldsRun().ok())
    return InvalidArgument(options.directory,
                           " holds a run; --sweep-dir is for the runs of a sweep");
  DW_RETURN_IF_ERROR(MakeDirectories(options.directory));
  DW_ASSIGN_OR_RETURN(const Descriptor lock, LockDirectory(options.directory));
  DW_ASSIGN_OR_RETURN(SweepRecord record,
                      SweepRecord::Open(options.directory, options.coordinator));
  Runs runs;
  for (PlannedRun& plan : plans) {
    DW_ASSIGN_OR_RETURN(auto earlier, record.Find(plan));
    runs.push_back({std::move(plan), std::move(earlier)});
  }

  const bool is_here = options.coordinator.empty();
  std::cerr << "Sweeping " << runs.size() << " runs "
            << (is_here ? "on this machine" : "on " + options.coordinator) << ", into "
            << options.directory << '\n';
  absl::Status status = (is_here ? SweepHere : SweepThere)(options, record, runs);
  if (absl::IsInvalidArgument(status)) return status;
  Report(options, runs);
  if (!status.ok()) {
    std::cerr << (is_here ? "" : "The runs go on there. ")
              << "To go on, give the same command with --sweep-dir " << options.directory << '\n';
    return status;
  }
  const auto succeeded = std::ranges::count(runs, v1::STATE_SUCCEEDED,
                                            [](const auto& run) { return run.status.state(); });
  if (const absl::Status compared =
          options.json || succeeded == 0 ? absl::OkStatus() : Compare(options);
      !compared.ok())
    std::cerr << "warning: the runs were not compared: " << compared.message() << '\n';
  if (succeeded == std::ssize(runs)) return absl::OkStatus();
  return absl::AbortedError(
      absl::StrCat(std::ssize(runs) - succeeded, " of ", runs.size(),
                   " runs did not succeed; the same command with --sweep-dir ", options.directory,
                   " tries those again"));
}

}  // namespace

const Command kSweep = {
    .name = {"sweep", "Run every combination of some settings and seeds, and compare them"},
    .example = "sweep cartpole_ppo --grid agent.ppo.clip=0.1,0.2 --seeds 0-2 --sweep-dir runs/clip",
    .declare = Bind<SweepOptions, Sweep>,
    .uses_coordinator = true};

}  // namespace dreamweir::cli
