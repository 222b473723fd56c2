#include "common/agents/model_free/scaling.h"

#include <algorithm>
#include <cmath>

#include "common/agents/model_free/rules.h"
#include "common/config/schema/parts.h"
#include "common/rl/advantages.h"

namespace dreamweir::agents::model_free {
namespace {

// After a long time without any, a first reward is enormous beside the running statistics. A lower
// limit would change which of two rare outcomes is the better.
constexpr double kLargestReward = 100;

// A user's encoder gets images as the environment gives them.
Spaces Normalizable(const Spaces& spaces) {
  Spaces own = spaces;
  if (spaces.encoder != nullptr)
    std::erase_if(own.observations, [&](const auto& one) { return spaces.IsImage(one.first); });
  return own;
}

}  // namespace

Scaling::Scaling(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
    : rewards_(config::PartOf<v1::RewardsSpec>(spec)), discount_(DiscountOf(spec)) {
  observations_ = {Normalizable(spaces),
                   config::PartOf<v1::NetworkSpec>(spec).normalize_observations(), device,
                   buffers_};
  if (rewards_.normalize()) returns_.emplace("return", 1, device, buffers_);
}

Tensor Scaling::SignScaleAndClip(const Tensor& rewards) const {
  const Tensor scaled = (rewards_.sign() ? rewards.sign() : rewards) * rewards_.scale();
  return rewards_.has_clip() ? scaled.clamp(-rewards_.clip(), rewards_.clip()) : scaled;
}

// This divides by the root mean square and not by the standard deviation, because rewards that lie
// close together far from 0 would otherwise become huge.
Tensor Scaling::Rewards(const Tensor& rewards) const {
  if (!returns_) return SignScaleAndClip(rewards);
  return (SignScaleAndClip(rewards) / ReturnSize().to(rewards.options()))
      .clamp_(-kLargestReward, kLargestReward);
}

Tensors Scaling::InitialState(int64_t count) const {
  if (!returns_) return {};
  return {{kDiscountedReturn, torch::zeros({count}, returns_->mean().device())}};
}

void Scaling::TrackReturn(const Tensors& rows, Tensors& state, Tensors& columns) const {
  if (!returns_) return;
  Tensor& sum = state.at(kDiscountedReturn);
  sum = SignScaleAndClip(rows.at(column::kReward))
            .add_(sum, discount_)
            .masked_fill_(rows.at(column::kIsFirst) != 0, 0);
  columns[kDiscountedReturn] = sum;
}

void Scaling::TrackReturn(const Arrays& rows, const Tensors& state, Arrays& columns) const {
  if (!returns_) return;
  float* sums = state.at(kDiscountedReturn).data_ptr<float>();
  const auto is_first = rows.at(column::kIsFirst).values<uint8_t>();
  const auto limit = static_cast<float>(rewards_.has_clip() ? rewards_.clip() : INFINITY);
  Array& returns = columns.emplace(kDiscountedReturn, rows.at(column::kReward)).first->second;
  for (size_t i = 0; float& value : returns.values<float>()) {
    if (rewards_.sign() && value != 0) value = std::copysign(1.0f, value);
    const float reward = std::clamp(value * static_cast<float>(rewards_.scale()), -limit, limit);
    value = sums[i] = is_first[i] != 0 ? 0 : reward + static_cast<float>(discount_) * sums[i];
    ++i;
  }
}

Tensors Scaling::ReturnsOf(const Tensors& episode) const {
  if (!returns_) return {};
  const Tensor rewards = SignScaleAndClip(episode.at(column::kReward)).flip(0);
  return {
      {kDiscountedReturn, rl::SumBackwards(rewards, torch::full_like(rewards, discount_)).flip(0)}};
}

void Scaling::Update(const Tensors& rows, nn::Collective& ranks) const {
  observations_.Update(rows, ranks);
  if (returns_) returns_->Add(rows.at(kDiscountedReturn).reshape({-1, 1}), ranks);
}

}  // namespace dreamweir::agents::model_free
