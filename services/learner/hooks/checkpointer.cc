#include "services/learner/hooks/checkpointer.h"

#include <spdlog/spdlog.h>

#include "common/base/status.h"

namespace dreamweir::learner {

absl::Status Checkpointer::Begin(const Progress& progress) {
  DW_ASSIGN_OR_RETURN(Weights snapshot, context_.Snapshot(WeightSet::kState, progress));
  int64_t bytes = 0;
  for (const auto& [name, array] : snapshot.arrays) bytes += array.type().bytes();
  deadline_ = SteadyNow() + context_.ExpectWritesOf(bytes);
  writing_ = std::async(std::launch::async, [this, state = std::move(snapshot)] {
    DW_RETURN_IF_ERROR(write_(state));
    spdlog::info("saved a checkpoint at {} steps and {} updates", state.env_steps, state.updates);
    return absl::OkStatus();
  });
  return absl::OkStatus();
}

absl::Status Checkpointer::AfterUpdate(const Progress& /*progress*/) {
  if (!writing_.valid()) return absl::OkStatus();
  if (writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    if (SteadyNow() < deadline_) return absl::OkStatus();
    deadline_ = absl::InfiniteFuture();
    failures_.Increment();
    context_.Warn(
        "the writing of a checkpoint is blocked, and there is no newer one until it ends");
    return absl::OkStatus();
  }
  absl::Status written = writing_.get();
  const bool is_first_checkpoint = !has_checkpoint_;
  has_checkpoint_ = true;
  if (written.ok() || is_first_checkpoint || absl::IsAborted(written)) return written;
  failures_.Increment();
  context_.Warn(absl::StrCat("no checkpoint this time: ", written.message()));
  return absl::OkStatus();
}

absl::Status Checkpointer::OnFinish(const Progress& progress) {
  if (writing_.valid()) writing_.get().IgnoreError();  // The next one takes its place.
  DW_RETURN_IF_ERROR(Begin(progress));
  return writing_.get();
}

}  // namespace dreamweir::learner
