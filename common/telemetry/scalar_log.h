#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <map>
#include <string>

#include "common/run/run_directory.h"

namespace dreamweir::telemetry {

struct Scalars {
  int64_t env_steps = 0;  // TensorBoard's step, unless the run is offline.
  int64_t updates = 0;
  double wall_seconds = 0;
  std::map<std::string, double> values;
};

// Ends a file's last line, if a crash cut it short. The file need not exist.
absl::Status EndTornLine(const Path& path);

// Appends to a run's metrics.jsonl, and to a TensorBoard event file of its own.
class ScalarLog {
 public:
  // `start` marks each line, since steps can go back when a run is resumed.
  ScalarLog(const RunDirectory& run, int start, bool offline = false);

  absl::Status Write(const Scalars& scalars);

 private:
  // Begins the event file.
  absl::Status Begin();

  int start_;
  bool offline_;
  Path lines_;
  Path events_;
  bool begun_ = false;
};

}  // namespace dreamweir::telemetry
