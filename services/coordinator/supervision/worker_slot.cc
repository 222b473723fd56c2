#include "services/coordinator/supervision/worker_slot.h"

#include "common/run/summary.h"

namespace dreamweir::coordinator {

std::string WorkerSlot::name() const { return WorkerNameOf(status()); }

bool WorkerSlot::OnHeartbeat(const v1::HeartbeatRequest& beat, absl::Time now) {
  const v1::Report& report = beat.report();
  const bool is_news = beat.address() != status().address() || !report.device().empty() ||
                       (report.has_progress() && !stored.started()) || !report.finished().empty();
  heard = now;
  left = beat.last();
  v1::WorkerStatus& own = *stored.mutable_status();
  own.set_address(beat.address());
  own.set_metrics_address(beat.metrics_address());
  own.set_waiting_for(beat.waiting_for());
  if (!report.device().empty()) own.set_device(report.device());
  if (report.has_progress()) stored.set_started(true);
  if (!report.finished().empty()) stored.set_finished(true);
  if (!report.error().empty()) {
    error = report.error();
    fatal = report.fatal();
    failed_at = heard;
  }
  return is_news;
}

void WorkerSlot::Vacate() {
  *this = {.stored = stored, .launched = launched};
  stored.clear_incarnation();
  stored.clear_started();
  stored.clear_finished();
  v1::WorkerStatus& own = *stored.mutable_status();
  own.clear_pid();
  own.clear_address();
  own.clear_metrics_address();
}

}  // namespace dreamweir::coordinator
