#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct StatusOptions : ExperimentOptions {
  void Declare(CLI::App& app) {
    ExperimentOptions::Declare(app, "An experiment's id, or a run directory, live or finished");
  }
};

absl::Status Status(const StatusOptions& options) {
  const absl::StatusOr<Target> target = Locate(options);
  Connection::Outcome status =
      target.ok() ? target->connection.Status(target->id, StopOnSignals()) : target.status();
  // Asked again after a failure, for the run may have ended in between.
  if (!status.ok() && NamesDirectory(options) &&
      absl::IsFailedPrecondition(Locate(options).status())) {
    status = ReadSummary(RunDirectory(std::filesystem::absolute(options.experiment)));
  }
  if (status.ok()) Print(*status, options.json);
  return status.status();
}

}  // namespace

const Command kStatus = {.name = {"status", "Show an experiment and its workers"},
                         .example = "status cartpole-1",
                         .declare = Bind<StatusOptions, Status>,
                         .uses_coordinator = true};

}  // namespace dreamweir::cli
