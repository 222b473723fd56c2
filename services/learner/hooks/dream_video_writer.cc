#include "services/learner/hooks/dream_video_writer.h"

#include "common/base/status.h"

namespace dreamweir::learner {

bool DreamVideoWriter::busy() const {
  return filming_.valid() &&
         filming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

absl::Status DreamVideoWriter::AfterUpdate(const Progress& progress) {
  const int64_t period = progress.updates / every_updates_;
  if (period == filmed_period_ || busy()) return absl::OkStatus();
  filmed_period_ = period;
  DW_ASSIGN_OR_RETURN(Weights model, context_.Snapshot(WeightSet::kModel, progress));
  filming_ = std::async(std::launch::async, [this, model = std::move(model)] { Write(model); });
  return absl::OkStatus();
}

void DreamVideoWriter::Write(const Weights& model) const {
  const absl::StatusOr<double> error =
      CatchExceptions([&] { return film_(model, stop_.get_token()); });
  if (error.ok()) {
    v1::Report report;
    (*report.mutable_progress()->mutable_metrics())["dream/rollout_error"] = *error;
    context_.Report(report);
  } else if (!stop_.stop_requested() && !absl::IsCancelled(error.status())) {
    context_.Warn(absl::StrCat("no video of the dream: ", error.status().message()));
  }
}

}  // namespace dreamweir::learner
