#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <map>
#include <string>

#include "common/run/run_directory.h"
#include "common/telemetry/event_file.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::telemetry {

struct Scalars {
  // TensorBoard uses this as its step, except in an offline run, where it uses `updates`.
  int64_t env_steps = 0;
  int64_t updates = 0;
  double wall_seconds = 0;
  std::map<std::string, double> values;
};

// Appends a newline if a crash left the file's last line unfinished. The file need not exist.
absl::Status EndTornLine(const Path& path);

// Appends scalars to a run's metrics.jsonl and to a new TensorBoard event file.
class ScalarLog {
 public:
  // `start` numbers this start of the run. Each line records it, since step counts can go back when
  // a run is resumed.
  ScalarLog(const RunDirectory& run, int start, bool offline = false);

  absl::Status Write(const Scalars& scalars);
  // These two write only to TensorBoard. A video of more than 16 MiB is left out.
  absl::Status Write(const v1::NewVideo& video);
  absl::Status WriteSettings(const std::map<std::string, std::string>& settings) {
    return events_.WriteSettings(settings);
  }

 private:
  int start_;
  bool offline_;
  RunDirectory run_;
  EventFile events_;
};

}  // namespace dreamweir::telemetry
