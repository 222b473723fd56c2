// Each command prints its result to standard output. ReportOutcome turns its status into an exit
// code.
#pragma once

#include <absl/status/status.h>

#include "tools/cli/options.h"

namespace dreamweir::cli {

absl::Status Train(const Options& options);
absl::Status Serve(const Options& options);
absl::Status BenchReplay(const Options& options);
absl::Status BenchEnv(const Options& options);
absl::Status ExportDataset(const Options& options);
absl::Status ImportDataset(const Options& options);

// Those that call a coordinator.
absl::Status Submit(const Options& options);
absl::Status List(const Options& options);
absl::Status Status(const Options& options);
absl::Status Watch(const Options& options);
absl::Status Logs(const Options& options);
absl::Status Stop(const Options& options);
absl::Status Resume(const Options& options);
absl::Status Fetch(const Options& options);
absl::Status Scale(const Options& options);
absl::Status Delete(const Options& options);

}  // namespace dreamweir::cli
