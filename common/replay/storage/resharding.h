#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <stop_token>
#include <string>
#include <vector>

#include "common/run/run_directory.h"

namespace dreamweir::replay {

// Deals a table's stored rows out anew, unless they lie on as many shards as there are
// `capacities`. Every shard calls it before it opens its own directory, and the first one does the
// work. It needs room for a second copy on the disk. After an error or a crash, no row is lost, and
// the next call goes on. `patience` is for the shards of an earlier start to let go. Returns the
// damaged bytes that it passed over.
absl::StatusOr<int64_t> Reshard(const RunDirectory& run, const std::string& table,
                                const std::vector<int64_t>& capacities, absl::Duration patience,
                                const std::stop_token& stop = {});

}  // namespace dreamweir::replay
