#include "services/learner/hooks/dream_video_writer.h"

#include <absl/strings/str_format.h>

#include "common/dreams/registry.h"
#include "common/dreams/rollout.h"
#include "common/replay/client/replay_sampler.h"

namespace dreamweir::learner {
namespace {

constexpr int64_t kDreamedFrames = 40;

}  // namespace

bool DreamVideoWriter::busy() const {
  return filming_.valid() &&
         filming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

void DreamVideoWriter::Start(Weights model) {
  filming_ = std::async(std::launch::async, [this, model = std::move(model)] {
    const absl::Status status = CatchExceptions([&] { return Film(model); });
    if (!status.ok() && !stop_.stop_requested() && !worker_.exit().stop_requested())
      worker_.Warn(absl::StrCat("no video of the dream: ", status.message()));
  });
}

absl::Status DreamVideoWriter::Film(const Weights& weights) const {
  const v1::ExperimentSpec& spec = worker_.spec();
  const std::stop_token stop = stop_.get_token();
  const auto model = dreams::MakeWorldModel(spec, worker_.spaces());
  DW_RETURN_IF_ERROR(model->Load(weights.arrays));

  const uint64_t seed = DeriveSeed(worker_.Seed("video"), weights.updates);
  DW_ASSIGN_OR_RETURN(auto shards, worker_.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  replay::ReplaySampler sampler(std::move(shards), replay::kRealTable,
                                replay::MakeWindow(0, model->context_frames() + kDreamedFrames),
                                seed);
  replay::ReplaySampler::Sequences drawn;
  for (bool found = false; !found;) {
    DW_ASSIGN_OR_RETURN(found, sampler.Sample(1, drawn, stop));
    if (!found && !SleepFor(absl::Seconds(1), stop)) return absl::CancelledError("interrupted");
  }

  video::Video video(
      worker_.run().videos() / absl::StrFormat("dream-update-%012d", weights.updates),
      spec.evaluation().video_format());
  DW_ASSIGN_OR_RETURN(const double error, dreams::FilmRollout(*model, worker_.spaces(),
                                                              drawn.Stream(0), seed, video, stop));
  v1::Report report;
  (*report.mutable_progress()->mutable_metrics())["dream/rollout_error"] = error;
  worker_.Report(report);
  return absl::OkStatus();
}

}  // namespace dreamweir::learner
