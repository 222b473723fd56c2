// Copies an experiment's files from its coordinator.
#pragma once

#include "common/base/files.h"
#include "tools/cli/connection.h"

namespace dreamweir::cli {

// Writes the files into an empty directory.
absl::Status FetchRun(const Connection& connection, const std::string& id, bool with_replay,
                      const Path& directory, const std::stop_token& stop);

// Brings a copy without replay up to date, or makes it. Files that only the copy has are kept.
absl::Status UpdateCopy(const Connection& connection, const v1::ExperimentStatus& status,
                        const Path& directory, const std::stop_token& stop);

}  // namespace dreamweir::cli
