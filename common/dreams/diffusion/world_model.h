#pragma once

#include "common/dreams/registry.h"

namespace dreamweir::dreams::diffusion {

// Creates DIAMOND's diffusion world model. Its details (see WorldModel::Step()) are "trajectory",
// [count, steps + 1, ...], and with an upsampler also "small_frame" and "upsampler_trajectory".
std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device);

}  // namespace dreamweir::dreams::diffusion
