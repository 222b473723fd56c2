#pragma once

#include <string>
#include <vector>

#include "common/dreams/diffusion/denoiser.h"

namespace dreamweir::dreams::diffusion {

// The level of each step, and then 0.
std::vector<double> NoiseLevels(const v1::SamplerSpec& spec);

// From noise to a frame shaped like `like`: the noise, and the image after each step. `name` is
// that of the draws.
//
// Published weights need three departures from EDM: the first noise has unit variance, the denoiser
// is told the level from before the churn, and the noise in the context adds up over the steps.
std::vector<Tensor> Sample(const Denoiser& denoiser, nn::ImageEngine& engine, Context context,
                           const Tensor& like, const nn::Noise& noise, const std::string& name);

}  // namespace dreamweir::dreams::diffusion
