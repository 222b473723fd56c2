#include "common/dreams/diffusion/sampler.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <numbers>

namespace dreamweir::dreams::diffusion {

std::vector<double> NoiseLevels(const v1::SamplerSpec& spec) {
  const double first = std::pow(spec.sigma_max(), 1 / spec.rho());
  const double last = std::pow(spec.sigma_min(), 1 / spec.rho());
  std::vector<double> levels(spec.steps() + 1);
  levels[0] = spec.sigma_max();
  for (int i = 1; i < spec.steps(); ++i)
    levels[i] = std::pow(std::lerp(first, last, i / (spec.steps() - 1.0)), spec.rho());
  return levels;
}

std::vector<Tensor> Sample(const Denoiser& denoiser, nn::ImageEngine& engine, Context context,
                           const Tensor& like, const nn::Noise& noise, const std::string& name) {
  const v1::SamplerSpec& spec = denoiser.spec().sampler();
  const auto for_each = [&](double sigma) {
    return torch::full({like.size(0)}, sigma, like.options());
  };
  const auto gap = [&](const Tensor& x, double sigma) {
    return x - Quantize(denoiser.Denoise(engine, x, for_each(sigma), context));
  };
  const std::vector<double> levels = NoiseLevels(spec);
  const double churn = std::min(spec.churn() / spec.steps(), std::numbers::sqrt2 - 1);
  std::vector<Tensor> trajectory = {NormalLike(noise, name + "/initial", like)};
  for (int i = 0; i < spec.steps(); ++i) {
    const double sigma = levels[i];
    const double next = levels[i + 1];
    const bool churns = churn > 0 && sigma >= spec.churn_min() && sigma <= spec.churn_max();
    const double raised = churns ? sigma * (1 + churn) : sigma;
    Tensor x = trajectory.back();
    if (churns) {
      x = x.add(NormalLike(noise, absl::StrCat(name, "/churn/", i), like),
                spec.churn_noise() * std::sqrt(raised * raised - sigma * sigma));
    }
    if (spec.context_noise() > 0) {
      context.sigma = for_each(spec.context_noise());
      context.frames =
          context.frames.add(NormalLike(noise, absl::StrCat(name, "/context/", i), context.frames),
                             spec.context_noise());
    }
    Tensor slope = gap(x, sigma) / raised;
    if (spec.method() == "heun" && next > 0)
      slope = (slope + gap(x.add(slope, next - raised), next) / next) / 2;
    trajectory.push_back(x.add(slope, next - raised));
  }
  return trajectory;
}

}  // namespace dreamweir::dreams::diffusion
