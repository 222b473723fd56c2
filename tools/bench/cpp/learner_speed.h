#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <stop_token>
#include <string>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"
#include "tools/bench/cpp/kernel_times.h"

namespace dreamweir::bench {

struct LearnerSpeed {
  double seconds_per_update = 0;  // This is the median.
  int64_t updates = 0;
  int64_t parameters = 0;
  std::string device;
  std::string path;
  // This is the CPU's best float32 rate on as many threads, measured between the updates.
  double matrix_product_gflops = 0;
  // This is one update's arithmetic in fused::Product(), which leaves out LibTorch's convolutions.
  double fused_product_gflop = 0;
  std::vector<KernelTime> kernels;  // With `time_kernels`, these come from one more update.
};

// Times the update that training runs, on one rank with the whole batch, after the same warm-up as
// a learner's. It times the agent or, without one, the dream's model.
absl::StatusOr<LearnerSpeed> MeasureLearner(const v1::ExperimentSpec& experiment,
                                            const Spaces& spaces, int threads,
                                            absl::Duration duration, bool time_kernels,
                                            const std::stop_token& stop);

}  // namespace dreamweir::bench
