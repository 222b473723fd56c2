#pragma once

#include <string>
#include <vector>

#include "common/dreams/diffusion/denoiser.h"

namespace dreamweir::dreams::diffusion {

// Returns the noise level of each sampling step, followed by 0.
std::vector<double> NoiseLevels(const v1::SamplerSpec& spec);

// Samples frames shaped like `like`. Returns the whole trajectory: the initial noise, and then the
// images after each step. `name` prefixes the names requested from `noise`.
//
// Published weights need three departures from EDM: the initial noise has unit variance, the
// denoiser is given the level from before the churn, and the noise in the context accumulates over
// the steps.
std::vector<Tensor> Sample(const Denoiser& denoiser, nn::ImageEngine& engine, Context context,
                           const Tensor& like, const nn::Noise& noise, const std::string& name);

}  // namespace dreamweir::dreams::diffusion
