#include "tools/cli/target.h"

#include "common/base/process.h"
#include "common/config/chosen_settings.h"
#include "common/rpc/credentials.h"
#include "common/run/summary.h"

namespace dreamweir::cli {

absl::StatusOr<Connection> Connect(const std::string& address) {
  DW_RETURN_IF_ERROR(Annotate(rpc::CheckAddress(address), "--coordinator"));
  return Connection(address);
}

bool NamesDirectory(const ExperimentOptions& options) {
  return options.experiment.find('/') != std::string::npos ||
         RunDirectory(options.experiment).CheckHoldsRun().ok();
}

absl::StatusOr<Target> Locate(const ExperimentOptions& options) {
  if (!NamesDirectory(options)) {
    DW_ASSIGN_OR_RETURN(Connection connection, Connect(options.coordinator));
    return Target{std::move(connection), options.experiment};
  }
  const RunDirectory run(options.experiment);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  // A live run's coordinator has the lock. A dead one's address may be anybody's by now.
  if (!Exists(run.coordinator()) || !IsLocked(run.root())) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the run in ", options.experiment, " has ended; its logs are in ", run.logs().string()));
  }
  DW_ASSIGN_OR_RETURN(const CoordinatorAddress where, ReadCoordinatorAddress(run));
  if (!where.secure) rpc::DropCredentials();
  return Target{Connection(where.address), where.experiment};
}

Connection::Outcome StatusOfDirectory(const Path& directory) {
  const ExperimentOptions options{.experiment = absolute(directory)};
  const absl::StatusOr<Target> target = Locate(options);
  Connection::Outcome status =
      target.ok() ? target->connection.Status(target->id, StopOnSignals()) : target.status();
  // Asked again after a failure, for the run may have ended in between.
  if (!status.ok() && absl::IsFailedPrecondition(Locate(options).status()))
    status = ReadSummary(RunDirectory(options.experiment));
  if (status.ok()) config::DescribeStoredSettings(*status);
  return status;
}

}  // namespace dreamweir::cli
