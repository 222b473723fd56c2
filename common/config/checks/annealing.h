#pragma once

#include <string>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// An optimizer of the agent whose learning rate falls to 0.
struct AnnealingEnd {
  std::string key;  // Its anneal_updates.
  int64_t updates;
};

// Returns the agent's optimizers that anneal to 0, unless its rules say that it outlives that.
std::vector<AnnealingEnd> AnnealingEndsOf(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
