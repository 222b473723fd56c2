#pragma once

#include <absl/status/status.h>

#include <vector>

#include "services/coordinator/supervision/worker_slot.h"

namespace dreamweir::coordinator {

// Detects a run whose workers all send heartbeats, but only wait for each other.
class StallWatch {
 public:
  explicit StallWatch(absl::Duration patience) : patience_(patience) {}

  // Call it often. Fails, naming who waits for what, once they have all waited for `patience` while
  // none of the counters in `status` has moved.
  absl::Status Look(const v1::ExperimentStatus& status, const std::vector<WorkerSlot>& slots,
                    absl::Time now);

 private:
  const absl::Duration patience_;
  std::vector<int64_t> counters_;
  absl::Time looked_at_ = absl::InfiniteFuture();
  absl::Duration waited_;
};

}  // namespace dreamweir::coordinator
