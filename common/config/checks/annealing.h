#pragma once

#include <string>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Names an optimizer of the agent whose learning rate falls to 0, and the update at which it does.
struct AnnealingEnd {
  std::string key;  // This is the full key of its anneal_updates.
  int64_t updates;
};

// Returns the agent's optimizers that anneal to 0, or none if its rules have outlives_annealing().
std::vector<AnnealingEnd> AnnealingEndsOf(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
