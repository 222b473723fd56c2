#pragma once

#include <stop_token>

#include "common/dreams/world_model.h"
#include "common/video/video.h"

namespace dreamweir::dreams {

// Dreams along a stream of real rows, with their actions, and films the real frame beside the
// dreamed one. The dream is given the first frames of the stream, and the first of each later
// episode. Returns the mean absolute error of a dreamed pixel, from 0 to 1.
absl::StatusOr<double> FilmRollout(WorldModel& model, const Spaces& spaces, const Arrays& stream,
                                   uint64_t seed, video::Video& video, const std::stop_token& stop);

}  // namespace dreamweir::dreams
