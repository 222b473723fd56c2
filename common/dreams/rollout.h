#pragma once

#include <stop_token>

#include "common/dreams/world_model.h"
#include "common/video/video.h"

namespace dreamweir::dreams {

// Rolls `model` out with the actions of `stream`, a run of real rows, and writes each real frame
// beside the predicted one to `video`, which it then finishes. The model is given the first
// context_frames() frames of the stream, and the first frame of each later episode. Returns the
// mean absolute error of a predicted pixel, from 0 to 1. Fails with Cancelled if `stop` is
// requested.
absl::StatusOr<double> FilmRollout(WorldModel& model, const Spaces& spaces, const Arrays& stream,
                                   uint64_t seed, video::Video& video, const std::stop_token& stop);

}  // namespace dreamweir::dreams
