#include "tools/cli/commands/commands.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

absl::Status Watch(const ExperimentOptions& options) {
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  DW_ASSIGN_OR_RETURN(
      const v1::ExperimentStatus status,
      target.connection.Watch(target.id, StopOnSignals(), !NamesDirectory(options)));
  Print(status, options.json);
  return CheckNotFailed(status);
}

}  // namespace

const Command kWatch = {.name = {"watch", "Show an experiment's progress until it ends"},
                        .example = "watch cartpole-1",
                        .declare = Bind<ExperimentOptions, Watch>,
                        .uses_coordinator = true};

}  // namespace dreamweir::cli
