#pragma once

#include <optional>

#include "common/rl/normalizer.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::model_free {

// With rewards.normalize, actors record the episode's discounted sum of rewards so far.
inline constexpr char kDiscountedReturn[] = "discounted_return";

// Converts observations and rewards from the environment's units to those that an agent learns in.
// Replay and all reports keep the environment's units.
class Scaling {
 public:
  Scaling(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device);

  const rl::ObservationNormalizer& observations() const { return observations_; }
  // Returns `rewards`, which may be on any device, in the agent's units.
  Tensor Rewards(const Tensor& rewards) const;
  // Returns what Rewards() divides by, as float64 [1]. It needs rewards.normalize.
  Tensor ReturnSize() const { return returns_.value().mean().hypot(returns_.value().deviation()); }
  // Returns `rewards` as a network's input. They are unchanged unless rewards.normalize is set.
  Tensor RewardInputs(const Tensor& rewards) const { return returns_ ? Rewards(rewards) : rewards; }

  // With rewards.normalize, these keep kDiscountedReturn in an actor's state and add it to each
  // row.
  Tensors InitialState(int64_t count) const;
  void TrackReturn(const Tensors& rows, Tensors& state, Tensors& columns) const;
  void TrackReturn(const Arrays& rows, const Tensors& state, Arrays& columns) const;
  // Returns kDiscountedReturn for a whole episode, [rows], or no column without rewards.normalize.
  Tensors ReturnsOf(const Tensors& episode) const;

  // Adds a batch to the running statistics. All ranks must call it.
  void Update(const Tensors& rows, nn::Collective& ranks) const;
  // Returns live views of the running statistics.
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
