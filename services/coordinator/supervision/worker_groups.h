#pragma once

#include <vector>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// The workers of an experiment that are alike but for their index.
struct WorkerGroupSpec {
  v1::Role role;
  bool dream;
  int count;
  v1::PodSpec pod;
  bool needs_gpu;
};

// Those of the dream come last. A count may be 0.
std::vector<WorkerGroupSpec> WorkerGroupsOf(const v1::ExperimentSpec& experiment);

}  // namespace dreamweir::coordinator
