#pragma once

#include <cstdint>

#include "common/base/write_queue.h"
#include "common/run/run_directory.h"

namespace dreamweir::telemetry {

// Appends the mean return and length of training episodes to a run's episodes.jsonl. Each episode
// counts in exactly one line. Lines lie further apart as the run grows, so that a billion steps
// need only a few thousand.
class EpisodeLog {
 public:
  // `start` numbers this start of the run. Each line records it, since step counts can go back when
  // a run is resumed.
  EpisodeLog(const RunDirectory& run, int start) : path_(run.episodes()), start_(start) {}

  void Add(double episode_return, int64_t length);

  bool IsDue(int64_t env_steps) const;
  // Posts a line to `writes` with the means of the episodes since the last line, if there are any.
  void Write(int64_t env_steps, WriteQueue& writes);

 private:
  Path path_;
  int start_;
  int64_t written_steps_ = 0;
  int64_t episodes_ = 0, lengths_ = 0;
  double returns_ = 0;
};

}  // namespace dreamweir::telemetry
