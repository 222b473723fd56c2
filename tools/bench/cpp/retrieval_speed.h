#pragma once

#include "tools/bench/cpp/timing.h"

namespace dreamweir::bench {

struct RetrievalWork {
  int64_t entries, dimensions, queries;
};

// Holds queries per second, for the 10 nearest entries by L2 and for the nearest one by KL.
struct RetrievalSpeed {
  double l2 = 0, kl = 0;
};

absl::StatusOr<RetrievalSpeed> MeasureRetrieval(RetrievalWork work, int threads,
                                                absl::Duration duration,
                                                const std::stop_token& stop);

}  // namespace dreamweir::bench
