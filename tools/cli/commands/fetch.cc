#include <absl/strings/strip.h>

#include <iostream>

#include "common/base/staged_directory.h"
#include "common/run/run_mirror.h"
#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/run_copy.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct FetchOptions : ExperimentOptions {
  void Declare(CLI::App& app) {
    ExperimentOptions::Declare(app, "An experiment's id, or s3://BUCKET/PATH");
    app.add_option("--run-dir", run_dir, "A new directory; by default runs/ID");
    app.add_flag("--replay", with_replay, "Also the rows in replay");
  }

  std::string run_dir;
  bool with_replay = false;
};

absl::StatusOr<v1::ExperimentStatus> FromCoordinator(const FetchOptions& options,
                                                     const Path& directory) {
  const std::stop_token stop = StopOnSignals();
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status, connection.Status(options.experiment, stop));
  DW_RETURN_IF_ERROR(
      FetchRun(connection, options.experiment, options.with_replay, directory, stop));
  return status;
}

absl::StatusOr<v1::ExperimentStatus> FromStorage(const FetchOptions& options,
                                                 const Path& directory) {
  DW_RETURN_IF_ERROR(CopyRun(options.experiment, directory, RunFiles(options.with_replay)));
  if (!RunDirectory(directory).CheckHoldsRun().ok())
    return absl::NotFoundError("there is no run at " + options.experiment);
  const RunDirectory copy(directory);
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status, ReadSummary(copy));
  // A bucket does not show whether a run's coordinator lives, so its own word counts.
  const Json summary =
      Json::parse(ReadFile(copy.summary()).value_or(""), nullptr, /*allow_exceptions=*/false);
  if (summary.is_object() && summary.value("state", "") == StateName(v1::STATE_RUNNING)) {
    status.set_state(v1::STATE_RUNNING);
    status.clear_error();
  }
  return status;
}

absl::Status Fetch(const FetchOptions& options) {
  const Path name = Path(absl::StripSuffix(options.experiment, "/")).filename();
  const Path target = options.run_dir.empty() ? "runs" / name : Path(options.run_dir);
  DW_ASSIGN_OR_RETURN(const auto staged, StagedDirectory::Begin(target));
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status,
                      (storage::IsUrl(options.experiment) ? FromStorage : FromCoordinator)(
                          options, staged->path()));
  const RunDirectory copy(staged->path());
  DW_RETURN_IF_ERROR(copy.Create());
  if (!HasEnded(status)) {
    std::cerr << "It is still running; this copy counts as stopped\n";
    status.set_state(v1::STATE_STOPPED);
    status.set_stop_reason("requested");
    status.clear_workers();
    DW_RETURN_IF_ERROR(WriteSummaryAndCopy(copy, status));
  }
  DW_RETURN_IF_ERROR(staged->Commit());
  status.clear_url();
  status.set_run_dir(absolute(target).string());
  Print(status, options.json);
  return absl::OkStatus();
}

}  // namespace

const Command kFetch = {.name = {"fetch", "Copy an experiment's files to a local run directory"},
                        .example = "fetch cartpole-1 --run-dir runs/mine",
                        .declare = Bind<FetchOptions, Fetch>,
                        .uses_coordinator = true};

}  // namespace dreamweir::cli
