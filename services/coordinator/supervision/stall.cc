#include "services/coordinator/supervision/stall.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace dreamweir::coordinator {
namespace {

// One that has not joined is the concern of supervision.join_seconds.
bool WaitsForPeer(const WorkerSlot& slot) {
  const std::string& cause = slot.status().waiting_for();
  const bool only_serves = slot.status().role() == v1::ROLE_REPLAY;
  return slot.registered() && !cause.starts_with("its ") && (only_serves || !cause.empty());
}

}  // namespace

absl::Status StallWatch::Look(const v1::ExperimentStatus& status,
                              const std::vector<WorkerSlot>& slots, absl::Time now) {
  // Time in which this process was itself held up does not count.
  const absl::Duration passed =
      std::clamp(now - std::exchange(looked_at_, now), absl::ZeroDuration(), absl::Seconds(1));
  const std::vector<int64_t> counters = {status.env_steps(),         status.dream_steps(),
                                         status.updates(),           status.model_updates(),
                                         status.evaluated_updates(), status.restarts()};
  if (std::exchange(counters_, counters) != counters) waited_ = absl::ZeroDuration();
  if (std::ranges::all_of(slots, WaitsForPeer)) waited_ += passed;
  if (waited_ <= patience_) return absl::OkStatus();
  std::string cause = "the run has made no progress for " + absl::FormatDuration(patience_);
  for (const WorkerSlot& slot : slots) {
    if (slot.status().index() == 0 && !slot.status().waiting_for().empty())
      absl::StrAppend(&cause, "; ", slot.name(), " waits for ", slot.status().waiting_for());
  }
  return absl::AbortedError(cause);
}

}  // namespace dreamweir::coordinator
