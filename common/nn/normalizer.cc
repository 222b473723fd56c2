#include "common/nn/normalizer.h"

namespace dreamweir::nn {
namespace {

constexpr double kMostDeviations = 10;
constexpr double kLeastDeviation = 1e-12;
constexpr double kLeastShareOfMean = 2e-7;

}  // namespace

RunningMoments::RunningMoments(const std::string& name, int64_t width, torch::Device device,
                               Tensors& buffers) {
  const auto options = torch::dtype(torch::kFloat64).device(device);
  const std::string prefix = "normalizer/" + name;
  buffers[prefix + "/count"] = count_ = torch::zeros({1}, options);
  buffers[prefix + "/mean"] = mean_ = torch::zeros({width}, options);
  buffers[prefix + "/deviation"] = deviation_ = torch::ones({width}, options);
}

void RunningMoments::Add(const Tensor& values, Collective& ranks) const {
  const Tensor offsets = values.to(torch::kFloat64) - mean_;
  const Tensor sums = torch::stack({offsets.sum(0), offsets.square().sum(0)});
  ranks.Sum(sums);
  const Tensor earlier_squares = deviation_.square() * count_;
  count_.add_(values.size(0) * ranks.size());
  const Tensor shift = sums[0] / count_;
  const Tensor variance = (earlier_squares + sums[1]) / count_ - shift.square();
  mean_.add_(shift);
  deviation_.copy_(torch::maximum(variance.clamp_min(0).sqrt(),
                                  mean_.abs() * kLeastShareOfMean + kLeastDeviation));
}

ObservationNormalizer::ObservationNormalizer(const Spaces& spaces, torch::Device device,
                                             Tensors& buffers) {
  for (const auto& [name, type] : spaces.observations) {
    if (IsImage(type) || spaces.discrete.contains(name)) continue;
    const std::string key = column::Observation(name);
    moments_.try_emplace(key, key, type.elements(), device, buffers);
  }
}

Tensors ObservationNormalizer::operator()(Tensors rows) const {
  for (const auto& [key, moments] : moments_) {
    Tensor& column = rows.at(key);
    column = (column.reshape({-1, moments.mean().numel()}) - moments.mean())
                 .div_(moments.deviation())
                 .clamp_(-kMostDeviations, kMostDeviations)
                 .to(torch::kFloat32)
                 .reshape(column.sizes());
  }
  return rows;
}

Tensor ObservationNormalizer::Restore(const std::string& name, const Tensor& values) const {
  if (!Covers(name)) return values;
  const RunningMoments& moments = moments_.at(column::Observation(name));
  return (values * moments.deviation() + moments.mean()).to(torch::kFloat32);
}

void ObservationNormalizer::Update(const Tensors& rows, Collective& ranks) const {
  for (const auto& [key, moments] : moments_)
    moments.Add(rows.at(key).reshape({-1, moments.mean().numel()}), ranks);
}

}  // namespace dreamweir::nn
