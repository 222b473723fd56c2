#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::bench {

struct PhaseCost {
  std::string name;  // Examples are "scan" and "scan, backward".
  int64_t launches = 0;
  double bytes = 0;
};

struct LaunchCount {
  std::vector<PhaseCost> phases;  // These are in the order in which they begin.
  // The training thread does this whenever it publishes weights. It is no part of an update.
  PhaseCost publishing;
  double publishing_seconds = 0;  // That thread took so long to make those launches.
  int64_t parameters = 0;
  std::string path;
};

// Counts the kernel launches and bytes of one update, on a fake GPU that computes only shapes. It
// is the update that MeasureLearner times. Phases are the code's outermost RECORD_USER_SCOPEs.
// With `by_operator`, each operator or kernel of a phase is listed by itself.
absl::StatusOr<LaunchCount> CountLaunches(const v1::ExperimentSpec& experiment,
                                          const Spaces& spaces, bool by_operator);

}  // namespace dreamweir::bench
