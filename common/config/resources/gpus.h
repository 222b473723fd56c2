// How the workers that share a host share its GPUs.
#pragma once

#include <utility>
#include <vector>

#include "common/base/process.h"
#include "dreamweir/v1/coordinator.pb.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns how many of the experiment's processes would take a GPU.
int CountGpuWorkers(const v1::ExperimentSpec& spec);

// Gives each learner a GPU of its own, from `first` on, and the others to the actors and the
// evaluator in turn. Processes share one only if the host has too few.
GpuRequest AssignGpu(const v1::ExperimentSpec& spec, const v1::WorkerId& worker, int first);

// Returns where the lowest stretch of `count` numbers begins that overlaps none in `taken`, which
// has the beginning and the length of each.
int FirstFreeGpu(std::vector<std::pair<int, int>> taken, int count);

}  // namespace dreamweir::config
