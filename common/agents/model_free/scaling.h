#pragma once

#include <optional>

#include "common/rl/normalizer.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::model_free {

// With rewards.normalize, actors record the episode's discounted sum of rewards so far.
inline constexpr char kDiscountedReturn[] = "discounted_return";

// Takes observations and rewards from the environment's units to those that an agent learns in.
// Replay and all reports keep the environment's.
class Scaling {
 public:
  Scaling(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device);

  const rl::ObservationNormalizer& observations() const { return observations_; }
  // `rewards` may be on any device.
  Tensor Rewards(const Tensor& rewards) const;
  // The same as an input of a network, which sees them unchanged unless they are normalized.
  Tensor RewardInputs(const Tensor& rewards) const { return returns_ ? Rewards(rewards) : rewards; }

  // An actor keeps kDiscountedReturn in its state, and records it in each row.
  Tensors InitialState(int64_t count) const;
  void TrackReturn(const Tensors& rows, Tensors& state, Tensors& columns) const;
  // The same column for a whole episode, [rows].
  Tensors ReturnsOf(const Tensors& episode) const;

  // Takes a batch into the running statistics.
  void Update(const Tensors& rows, nn::Collective& ranks) const;
  // Live views of those.
  const Tensors& buffers() const { return buffers_; }

 private:
  Tensor SignScaleAndClip(const Tensor& rewards) const;

  v1::RewardsSpec rewards_;
  double discount_;
  Tensors buffers_;
  rl::ObservationNormalizer observations_;
  std::optional<rl::RunningMoments> returns_;
};

}  // namespace dreamweir::agents::model_free
