#pragma once

#include <optional>
#include <string>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::config {

// Returns a warning if the limits in `stop` end the run before its agent has begun to learn at its
// full rate. A resumed run has `env_steps` and `updates` behind it.
std::optional<std::string> DescribeShortBudget(const v1::ExperimentSpec& spec,
                                               int64_t env_steps = 0, int64_t updates = 0);

// Returns a notice if a run has succeeded, its last checkpoint is whole, and a limit in `stop`
// leaves it nothing more to do.
std::optional<std::string> DescribeSpentBudget(const v1::ExperimentSpec& spec,
                                               const v1::ExperimentStatus& run);

}  // namespace dreamweir::config
