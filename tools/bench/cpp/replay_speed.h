#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <stop_token>

#include "common/base/files.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::bench {

struct ReplayLoad {
  int writers = 1;  // Each is a thread with actors.envs streams and its own connections.
  int readers = 1;  // Each is a thread that samples whole batches.
  Path frames;      // This file has raw images, back to back. Without one, images are random bytes.
  absl::Duration duration;
};

struct ReplaySpeed {
  double inserted_steps_per_second = 0;
  double sampled_steps_per_second = 0;
  double bare_stream_bytes_per_second = 0;
  int64_t rows = 0;  // The shards held this many while they were sampled.
  int64_t raw_bytes_per_step = 0;
  double stored_bytes_per_step = 0;
  int64_t peak_resident_bytes = 0;  // This is the peak of the largest shard.
};

// Starts the experiment's shards as processes, and fills them. Then times writers, readers and bare
// streams, one after the other. The rows have the environment's columns and actions.
absl::StatusOr<ReplaySpeed> MeasureReplay(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                          const ReplayLoad& load, const std::stop_token& stop);

}  // namespace dreamweir::bench
