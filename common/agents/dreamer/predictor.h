#pragma once

#include <memory>

#include "common/agents/predictor.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::dreamer {

std::unique_ptr<Predictor> MakePredictor(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                         torch::Device device);

}  // namespace dreamweir::agents::dreamer
