#pragma once

#include <memory>

#include "common/dreams/world_model.h"

namespace dreamweir::dreams::retrieval {

// Each step jumps to what followed a similar frame, and shows that through the VAE's decoder.
std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device);

}  // namespace dreamweir::dreams::retrieval
