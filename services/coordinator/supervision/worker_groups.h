#pragma once

#include <string>
#include <vector>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// Describes a group of an experiment's workers that differ only in their index.
struct WorkerGroupSpec {
  v1::Role role;
  bool dream;
  int count;
  v1::PodSpec pod;
  std::string device;  // It is cpu for a worker that computes nothing.
  size_t loop;         // This is its place among config::LoopsOf().
};

// Returns the experiment's groups, with those of the dream last. A group's count may be 0.
std::vector<WorkerGroupSpec> WorkerGroupsOf(const v1::ExperimentSpec& experiment);

}  // namespace dreamweir::coordinator
