#pragma once

#include <optional>
#include <string>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns a warning if the limits in `stop` end the run before its agent has begun to learn at its
// full rate. A resumed run has `env_steps` and `updates` behind it.
std::optional<std::string> DescribeShortBudget(const v1::ExperimentSpec& spec,
                                               int64_t env_steps = 0, int64_t updates = 0);

}  // namespace dreamweir::config
