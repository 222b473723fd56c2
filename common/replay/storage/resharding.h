#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <stop_token>
#include <string>
#include <vector>

#include "common/run/run_directory.h"

namespace dreamweir::replay {

// Redistributes a table's stored rows over shards with the given `capacities` in bytes, unless it
// already has that many shards. Every shard calls it before opening its own directory, and the
// first caller does the work. It needs disk space for a second copy. An error or a crash loses no
// row, and the next call finishes the job. It waits up to `patience` for each shard of an earlier
// start to unlock its directory. Returns the number of damaged bytes that it skipped.
absl::StatusOr<int64_t> Reshard(const RunDirectory& run, const std::string& table,
                                const std::vector<int64_t>& capacities, absl::Duration patience,
                                const std::stop_token& stop = {});

}  // namespace dreamweir::replay
