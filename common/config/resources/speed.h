// Estimates which role limits an experiment's speed, to within a factor of a few.
#pragma once

#include <optional>
#include <string>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns a sentence that names the slowest role of the real loop, and what would speed it up.
std::string DescribeBottleneck(const v1::ExperimentSpec& spec, const Spaces& spaces);

// Returns a warning if ranks on GPUs each get too few steps to be faster than fewer ranks would.
std::optional<std::string> DescribeSmallBatch(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
