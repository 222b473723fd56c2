#include "tools/cli/commands/commands.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

absl::Status Stop(const ExperimentOptions& options) {
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status,
                      target.connection.Stop(target.id, StopOnSignals()));
  Print(status, options.json);
  return CheckNotFailed(status);
}

}  // namespace

const Command kStop = {.name = {"stop", "Checkpoint an experiment, and end it"},
                       .example = "stop cartpole-1",
                       .declare = Bind<ExperimentOptions, Stop>,
                       .uses_coordinator = true};

}  // namespace dreamweir::cli
