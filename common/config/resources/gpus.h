// Divides a host's GPUs among the workers that run on it.
#pragma once

#include <utility>
#include <vector>

#include "common/base/process.h"
#include "dreamweir/v1/coordinator.pb.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns whether a worker on this host would take a GPU with this `device` setting.
bool MeansGpuHere(std::string_view device);

// Returns how many of the experiment's processes would take a GPU.
int CountGpuWorkers(const v1::ExperimentSpec& spec);

// Returns the GPU that `worker` should ask for. Each learner gets its own, from `first` on, and the
// actors and the evaluator get the rest round-robin. Processes share one only if the host has too
// few.
GpuRequest AssignGpu(const v1::ExperimentSpec& spec, const v1::WorkerId& worker, int first);

// Returns the start of the lowest range of `count` GPU indices that overlaps none in `taken`, whose
// pairs are (start, length).
int FirstFreeGpu(std::vector<std::pair<int, int>> taken, int count);

}  // namespace dreamweir::config
