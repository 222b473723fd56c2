#include <iostream>

#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct DeleteOptions : ExperimentOptions {
  void Declare(CLI::App& app) { ExperimentOptions::Declare(app, "An experiment's id"); }
};

absl::Status Delete(const DeleteOptions& options) {
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
  v1::DeleteRequest request;
  request.set_id(options.experiment);
  DW_RETURN_IF_ERROR(connection.Patient(absl::Minutes(10))
                         .CallOnce(&Connection::Stub::Delete, request, StopOnSignals())
                         .status());
  std::cout << (options.json ? FormatJson({{"deleted", options.experiment}})
                             : "deleted " + options.experiment + "\n");
  return absl::OkStatus();
}

}  // namespace

const Command kDelete = {
    .name = {"delete", "Remove an experiment that is not running, with all its files"},
    .example = "delete cartpole-1",
    .declare = Bind<DeleteOptions, Delete>,
    .uses_coordinator = true};

}  // namespace dreamweir::cli
