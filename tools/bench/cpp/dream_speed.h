#pragma once

#include <string>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"
#include "tools/bench/cpp/timing.h"

namespace dreamweir::bench {

struct DreamSpeed {
  double frames_per_second = 0;
  Timing step;  // One step advances all of dream.actors.envs.
  int64_t parameters = 0;
  std::string device;
  std::string path;
};

// Times the step that a dream actor runs, with random weights, frames and actions.
absl::StatusOr<DreamSpeed> MeasureDream(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                        int threads, absl::Duration duration,
                                        const std::stop_token& stop);

}  // namespace dreamweir::bench
