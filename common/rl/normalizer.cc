#include "common/rl/normalizer.h"

#include <algorithm>
#include <cmath>

namespace dreamweir::rl {
namespace {

constexpr double kMostDeviations = 10;
constexpr double kGrey = 127.5;
constexpr double kMostSquashed = 0.98;  // About 50 deviations.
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

void RunningMoments::Add(const Tensor& values, nn::Collective& ranks) const {
  const Tensor offsets = values.to(torch::kFloat64) - mean_;
  const Tensor sums = torch::stack({offsets.sum(0), offsets.square().sum(0)});
  ranks.AllReduce(sums);
  const Tensor earlier_squares = deviation_.square() * count_;
  count_.add_(values.size(0) * ranks.size());
  const Tensor shift = sums[0] / count_;
  const Tensor variance = (earlier_squares + sums[1]) / count_ - shift.square();
  mean_.add_(shift);
  deviation_.copy_(torch::maximum(variance.clamp_min(0).sqrt(),
                                  mean_.abs() * kLeastShareOfMean + kLeastDeviation));
}

ObservationNormalizer::ObservationNormalizer(const Spaces& spaces, bool all, torch::Device device,
                                             Tensors& buffers) {
  for (const auto& [name, type] : spaces.observations) {
    const bool is_quantity =
        !spaces.discrete.contains(name) && (!IsByteImage(type) || IsBoard(type));
    if (!spaces.float_images.contains(name) && !(all && is_quantity)) continue;
    const std::string key = column::Observation(name);
    if (spaces.IsImage(name)) image_units_[key] = IsByteImage(type) ? 255 : 1;
    moments_.try_emplace(key, key, spaces.IsImage(name) ? type.shape[2] : type.elements(), device,
                         buffers);
  }
}

Tensors ObservationNormalizer::operator()(Tensors rows) const {
  for (const auto& [key, moments] : moments_) {
    Tensor& column = rows.at(key);
    Tensor scores =
        (column.reshape({-1, moments.mean().numel()}) - moments.mean()).div_(moments.deviation());
    // A clamp would flatten a small bright object, which lies many deviations out.
    scores = image_units_.contains(key) ? (scores / (scores.abs() + 1)).add_(1).mul_(kGrey)
                                        : scores.clamp_(-kMostDeviations, kMostDeviations);
    column = scores.to(torch::kFloat32).reshape(column.sizes());
  }
  return rows;
}

void ObservationNormalizer::Normalize(const std::string& key, std::span<double> values) const {
  const RunningMoments& moments = moments_.at(key);
  const double* mean = moments.mean().const_data_ptr<double>();
  const double* deviation = moments.deviation().const_data_ptr<double>();
  const bool is_image = image_units_.contains(key);
  for (size_t first = 0, width = moments.mean().numel(); first < values.size(); first += width) {
    for (size_t i = 0; i < width; ++i) {
      const double score = (values[first + i] - mean[i]) / deviation[i];
      values[first + i] = is_image ? (score / (std::abs(score) + 1) + 1) * kGrey
                                   : std::clamp(score, -kMostDeviations, kMostDeviations);
    }
  }
}

Tensor ObservationNormalizer::Restore(const std::string& name, const Tensor& values) const {
  if (!Covers(name)) return values;
  const std::string key = column::Observation(name);
  const RunningMoments& moments = moments_.at(key);
  const auto unscale = [&](const Tensor& scores) {
    return (scores * moments.deviation() + moments.mean()).to(torch::kFloat32);
  };
  if (!image_units_.contains(key)) return unscale(values);
  const Tensor squashed = (2 * values - 1).clamp(-kMostSquashed, kMostSquashed);
  return unscale(squashed / (1 - squashed.abs())) / image_units_.at(key);
}

void ObservationNormalizer::Update(const Tensors& rows, nn::Collective& ranks) const {
  for (const auto& [key, moments] : moments_)
    moments.Add(rows.at(key).reshape({-1, moments.mean().numel()}), ranks);
}

}  // namespace dreamweir::rl
