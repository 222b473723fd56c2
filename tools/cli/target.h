// Finds the coordinator and the experiment that a command means.
#pragma once

#include "common/base/files.h"
#include "tools/cli/connection.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {

// `address` is the value of --coordinator.
absl::StatusOr<Connection> Connect(const std::string& address);

// Returns whether the command's ID is a run's directory. An id never has a slash.
bool NamesDirectory(const ExperimentOptions& options);

struct Target {
  Connection connection;
  std::string id;
};

// Returns FailedPrecondition for the directory of a run that has ended.
absl::StatusOr<Target> Locate(const ExperimentOptions& options);

// Returns the status of the run in a directory, live or finished.
Connection::Outcome StatusOfDirectory(const Path& directory);

}  // namespace dreamweir::cli
