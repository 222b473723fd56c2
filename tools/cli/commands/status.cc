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

Connection::Outcome Find(const StatusOptions& options) {
  if (NamesDirectory(options)) return StatusOfDirectory(options.experiment);
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
  return connection.Status(options.experiment, StopOnSignals());
}

absl::Status Status(const StatusOptions& options) {
  const Connection::Outcome status = Find(options);
  if (status.ok()) Print(*status, options.json);
  return status.status();
}

}  // namespace

const Command kStatus = {.name = {"status", "Show an experiment and its workers"},
                         .example = "status cartpole-1",
                         .declare = Bind<StatusOptions, Status>,
                         .uses_coordinator = true};

}  // namespace dreamweir::cli
