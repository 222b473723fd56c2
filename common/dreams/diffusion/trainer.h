#pragma once

#include "common/dreams/registry.h"

namespace dreamweir::dreams::diffusion {

std::unique_ptr<agents::Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                             torch::Device device, nn::Collective& ranks);

}  // namespace dreamweir::dreams::diffusion
