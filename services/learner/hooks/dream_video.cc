#include "services/learner/hooks/dream_video.h"

#include <absl/strings/str_format.h>

#include "common/dreams/registry.h"
#include "common/dreams/rollout.h"
#include "common/replay/client/replay_sampler.h"

namespace dreamweir::learner {
namespace {

constexpr int64_t kDreamedFrames = 40;

}  // namespace

absl::StatusOr<double> FilmDream(Worker& worker, const Weights& weights,
                                 const std::stop_token& stop) {
  const v1::ExperimentSpec& spec = worker.spec();
  const auto model = dreams::MakeWorldModel(spec, worker.spaces());
  DW_RETURN_IF_ERROR(model->Load(weights.arrays));

  const uint64_t seed = DeriveSeed(worker.Seed("video"), weights.updates);
  DW_ASSIGN_OR_RETURN(auto shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  replay::ReplaySampler sampler(std::move(shards), replay::kRealTable,
                                replay::MakeWindow(0, model->context_frames() + kDreamedFrames),
                                seed);
  replay::ReplaySampler::Sequences drawn;
  for (bool found = false; !found;) {
    DW_ASSIGN_OR_RETURN(found, sampler.Sample(1, drawn, stop));
    if (!found && !SleepFor(absl::Seconds(1), stop)) return absl::CancelledError("interrupted");
  }

  const std::string stem = absl::StrFormat("dream-update-%012d", weights.updates);
  video::Video video(worker.run().videos() / stem, spec.evaluation().video_format(),
                     worker.spaces().steps_per_second);
  DW_ASSIGN_OR_RETURN(const double error, dreams::FilmRollout(*model, worker.spaces(),
                                                              drawn.Stream(0), seed, video, stop));
  worker.ReportVideo(stem, "dream", weights);
  return error;
}

}  // namespace dreamweir::learner
