#pragma once

#include <memory>

#include "common/dreams/world_model.h"

namespace dreamweir::dreams::retrieval {

// Creates a world model whose steps jump to what followed a similar frame in its memory, and show
// that state through the VAE's decoder.
std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device);

}  // namespace dreamweir::dreams::retrieval
