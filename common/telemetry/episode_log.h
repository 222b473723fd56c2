#pragma once

#include <cstdint>

#include "common/base/write_queue.h"
#include "common/run/run_directory.h"

namespace dreamweir::telemetry {

// Appends to a run's episodes.jsonl, where each training episode counts in exactly one line. Lines
// lie further apart as the run grows, so that a billion steps need only a few thousand.
class EpisodeLog {
 public:
  // `start` marks each line, since steps can go back when a run is resumed.
  EpisodeLog(const RunDirectory& run, int start) : path_(run.episodes()), start_(start) {}

  void Add(double episode_return, int64_t length);

  bool IsDue(int64_t env_steps) const;
  // Writes the means of the episodes since the last line, if there are any.
  void Write(int64_t env_steps, WriteQueue& writes);

 private:
  Path path_;
  int start_;
  int64_t written_steps_ = 0;
  int64_t episodes_ = 0, lengths_ = 0;
  double returns_ = 0;
};

}  // namespace dreamweir::telemetry
