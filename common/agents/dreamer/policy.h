#pragma once

#include <memory>

#include "common/agents/policy.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::dreamer {

std::unique_ptr<Policy> MakePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                   torch::Device device);

}  // namespace dreamweir::agents::dreamer
