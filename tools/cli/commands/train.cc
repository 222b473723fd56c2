// `dreamweir train`: a coordinator of its own, one experiment, and a progress display.
#include <unistd.h>

#include <iostream>

#include "common/base/pinned_directory.h"
#include "common/config/checks/budget.h"
#include "common/config/checks/validation.h"
#include "common/config/experiment.h"
#include "common/config/stored/resuming.h"
#include "common/run/run_mirror.h"
#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/connection.h"
#include "tools/cli/local_experiment.h"
#include "tools/cli/own_coordinator.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {
namespace {

struct TrainOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    app.get_option("CONFIG")->description(
        "The experiment: a YAML file, or a shipped one's name; or a run's directory, to resume it. "
        "Settings alone also do");
    app.add_option(
        "--run-dir", run_dir,
        "Where its files go: a directory or s3://BUCKET/PATH. One that holds a run is resumed. By "
        "default a new one in runs/");
    app.add_option("--encoder-pickle", encoder_pickle)->group("");  // For dreamweir.train.
  }

  std::string run_dir, encoder_pickle;
  std::string url;  // If it is set, run_dir holds the working copy of the run there.
};

// Does what is left when the coordinator is gone: waits for its workers, and ends the summary.
Connection::Outcome RecordLoss(const RunDirectory& run, const std::string& cause) {
  AwaitOrphans();
  const absl::StatusOr<Descriptor> lock = LockDirectory(run.root());
  absl::StatusOr<v1::ExperimentStatus> status = ReadSummary(run);
  if (!lock.ok() || !status.ok() || !Exists(run.coordinator())) return absl::AbortedError(cause);
  status->set_error(cause);
  status->set_run_dir(WithRealPaths(status->run_dir()));
  DW_RETURN_IF_ERROR(Annotate(WriteSummaryAndCopy(run, *status), cause));
  unlink(run.coordinator().c_str());
  return status;
}

Connection::Outcome RunToEnd(const Connection& connection, const LocalExperiment& local,
                             const RunDirectory& run, const std::stop_token& interrupt) {
  const v1::ExperimentSpec& spec = local.spec;
  const absl::StatusOr<v1::ExperimentSpec> before = config::LoadExperiment(run.config());
  DW_ASSIGN_OR_RETURN(
      const v1::ExperimentStatus first,
      connection.Submit(spec, /*request_id=*/"", /*stop=*/{}, local.env.spaces.encoder.get()));
  std::cerr << (first.starts() > 1 ? "Resuming " : "Training ") << first.name() << " in "
            << FilesOf(first) << '\n';
  for (const config::Change& change : config::ChangesBetween(before.value_or(spec), spec))
    std::cerr << "  " << change.key << " was " << change.before << ", and is " << change.after
              << '\n';
  Connection::Outcome last = connection.Watch(first.id(), interrupt);
  if (!absl::IsCancelled(last.status())) return last;
  std::cerr << "Saving a checkpoint and stopping; Ctrl-C again to stop waiting\n";
  return connection.Stop(first.id());
}

Connection::Outcome RunWithCoordinator(const LocalExperiment& local, const RunDirectory& run,
                                       const std::string& url) {
  const std::stop_token interrupt = StopOnSignals();
  DW_RETURN_IF_ERROR(MakeDirectories(run.logs()));
  std::vector<std::string> flags = {"--run-dir", WithRealPaths(run.root().string())};
  if (!url.empty()) flags.insert(flags.end(), {"--run-url", url});
  DW_ASSIGN_OR_RETURN(OwnCoordinator coordinator,
                      OwnCoordinator::Start(flags, run.log("coordinator")));
  Connection::Outcome outcome =
      coordinator.address().empty()
          ? absl::UnavailableError("")
          : RunToEnd(Connection(coordinator.address()), local, run, interrupt);
  const std::string fate = coordinator.Close(/*is_lost=*/absl::IsUnavailable(outcome.status()));
  return absl::IsUnavailable(outcome.status()) ? RecordLoss(run, fate) : outcome;
}

// Brings the working copy of a run in object storage up to date, and names that in its place.
absl::StatusOr<TrainOptions> WithWorkingCopy(TrainOptions options) {
  const bool is_config = storage::IsUrl(options.config);
  if (!is_config && !storage::IsUrl(options.run_dir)) return options;
  if (is_config && !options.run_dir.empty() && options.run_dir != options.config)
    return InvalidArgument("a run at s3:// is resumed where it is; dreamweir fetch copies it");
  DW_ASSIGN_OR_RETURN(options.url,
                      storage::NormalizeUrl(is_config ? options.config : options.run_dir));
  const RunDirectory run(Path("runs/s3") / options.url.substr(storage::kScheme.size()));
  if (IsLocked(run.root()))
    return absl::FailedPreconditionError(options.url + " is in use by another Dreamweir process");
  DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(run, options.url));
  DW_RETURN_IF_ERROR(mirror.Download(RunFiles(/*with_replay=*/true)));
  if (is_config && !run.CheckHoldsRun().ok())
    return absl::NotFoundError("there is no run at " + options.url);
  (is_config ? options.config : options.run_dir) = run.root();
  if (is_config) options.run_dir.clear();
  return options;
}

// A run's directory stands for its config, and is where the files go.
absl::StatusOr<TrainOptions> WithRunAsConfig(TrainOptions options) {
  if (options.config.empty() && options.overrides.empty() && options.run_dir.empty()) {
    return InvalidArgument("train needs a CONFIG, or settings such as ",
                           "env.id=CartPole-v1 agent=ppo stop.env_steps=1e5");
  }
  if (std::error_code ignored; !is_directory(Path(options.config), ignored)) return options;
  const RunDirectory run(options.config);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  if (options.run_dir.empty()) options.run_dir = options.config;
  options.config = run.config();
  return options;
}

// Returns whether the directory holds a run that has nothing more to do, and then shows its result.
absl::StatusOr<bool> ReportIfSpent(const v1::ExperimentSpec& spec, const TrainOptions& options) {
  if (options.run_dir.empty()) return false;
  const RunDirectory run(weakly_canonical(absolute(Path(options.run_dir))));
  if (!run.CheckHoldsRun().ok() || IsLocked(run.root())) return false;
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status, ReadSummary(run));
  const std::optional<std::string> notice = config::DescribeSpentBudget(spec, status);
  if (!notice) return false;
  if (const auto before = config::LoadExperiment(run.config()); before.ok())
    DW_RETURN_IF_ERROR(config::CheckResumable(*before, spec));
  if (!options.url.empty()) {  // An outage may have outlasted its last start.
    DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(run, options.url));
    DW_RETURN_IF_ERROR(mirror.Upload(/*all=*/true));
  }
  std::cerr << *notice << '\n';
  Print(status, options.json);
  return true;
}

absl::Status Train(const TrainOptions& given) {
  DW_ASSIGN_OR_RETURN(TrainOptions options, WithWorkingCopy(given));
  DW_ASSIGN_OR_RETURN(options, WithRunAsConfig(options));
  DW_ASSIGN_OR_RETURN(const LocalExperiment local,
                      LoadLocally(options, options.run_dir, options.encoder_pickle));
  const auto& [spec, env] = local;
  DW_ASSIGN_OR_RETURN(const bool is_spent, ReportIfSpent(spec, options));
  if (is_spent) return absl::OkStatus();
  DW_RETURN_IF_ERROR(config::CheckRunsHere(spec, env));
  std::cerr << ExplainInputs(env.spaces) << '\n';
  DW_ASSIGN_OR_RETURN(const Path root, options.run_dir.empty() ? NewRunDirectory(spec.name())
                                                               : Path(options.run_dir));
  DW_RETURN_IF_ERROR(MakeDirectories(root));
  DW_ASSIGN_OR_RETURN(const PinnedDirectory directory, PinnedDirectory::Open(root));
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status,
                      RunWithCoordinator(local, RunDirectory(directory.path()), options.url));
  Print(status, options.json);
  if (status.state() != v1::STATE_STOPPED) return CheckNotFailed(status);
  std::cerr << "To go on: dreamweir train "
            << (options.url.empty() && Exists(root) && equivalent(root, directory.path())
                    ? root.string()
                    : FilesOf(status))
            << '\n';
  return absl::CancelledError("stopped");
}

}  // namespace

const Command kTrain = {
    .name = {"train", "Run one experiment on this machine"},
    .example = "train env.id=CartPole-v1 agent=ppo stop.env_steps=1e5 --run-dir runs/first",
    .declare = Bind<TrainOptions, Train>};

}  // namespace dreamweir::cli
