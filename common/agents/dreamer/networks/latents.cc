#include "common/agents/dreamer/networks/latents.h"

namespace dreamweir::agents::dreamer {
namespace {

constexpr double kLeastDeviation = 0.1;
constexpr double kLeastProbability = 1e-30;  // Without unimix, one may round to 0.

std::pair<Tensor, Tensor> MeanAndDeviation(const Tensor& parameters) {
  const std::vector<Tensor> halves = parameters.chunk(2, -1);
  return {halves[0], torch::softplus(halves[1]) + kLeastDeviation};
}

}  // namespace

Tensor Latents::GenerateNoise(const nn::Noise& noise, std::string_view name,
                              torch::IntArrayRef leading) const {
  const auto kind = gaussian() ? nn::Noise::Kind::kNormal : nn::Noise::Kind::kUniform;
  return noise.Generate(name, kind, leading, shape.variables);
}

Tensor Latents::Zeros(int64_t count, torch::Device device) const {
  return torch::zeros({count, shape.variables},
                      torch::device(device).dtype(gaussian() ? torch::kFloat32 : torch::kUInt8));
}

Tensor Latents::Sample(const Tensor& parameters, const Tensor& noise) const {
  return gaussian() ? SampleWithGradient(parameters, noise).first : shape.Sample(parameters, noise);
}

std::pair<Tensor, Tensor> Latents::SampleWithGradient(const Tensor& parameters,
                                                      const Tensor& noise) const {
  if (!gaussian()) return shape.SampleStraightThrough(parameters, noise);
  const auto [mean, deviation] = MeanAndDeviation(parameters);
  const Tensor sample = mean.addcmul(deviation, noise);
  return {sample.detach(), sample};
}

Tensor Latents::Vector(const Tensor& sample) const {
  return sample.is_floating_point() ? sample : nn::OneHot(sample, shape.classes);
}

Tensor Latents::Distribution(const Tensor& parameters) const {
  if (gaussian()) {
    const auto [mean, deviation] = MeanAndDeviation(parameters);
    return torch::stack({mean, deviation}, -1);
  }
  const Tensor probabilities = shape.Probabilities(parameters);
  return shape.unimix > 0 ? probabilities : probabilities.clamp_min(kLeastProbability);
}

Tensor Latents::Kl(const Tensor& p, const Tensor& q) const {
  if (!gaussian()) return nn::KlDivergence(p, q);
  const Tensor ratio = p.select(-1, 1) / q.select(-1, 1);
  const Tensor distance = (p.select(-1, 0) - q.select(-1, 0)) / q.select(-1, 1);
  return ((ratio.square() + distance.square() - 1) / 2 - ratio.log()).sum(-1);
}

}  // namespace dreamweir::agents::dreamer
