#pragma once

#include <memory>

#include "common/agents/model_free/torso.h"
#include "common/agents/policy.h"

namespace dreamweir::agents::model_free {

// Defines how one agent chooses actions. The ModelFreePolicy around it prepares the inputs, decodes
// the action, and stores the torsos' states. All tensors but the states are [1, count, ...].
class ActingNetwork {
 public:
  struct Choice {
    Tensor action;  // It is encoded.
    Tensor features;
    Tensors columns;  // These are added to the row.
  };

  virtual ~ActingNetwork() = default;

  virtual Tensors InitialState(EnvSlice slice) const = 0;
  // Chooses an action for each environment, and advances `state` by one step.
  virtual Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                        const nn::Noise& noise) const = 0;
  // Implements Policy::Fuse() for the policy that is built on this network.
  virtual std::unique_ptr<FusedPolicy> Fuse(const NetworkConfig& /*network_config*/) const {
    return nullptr;
  }
};

class ModelFreePolicy : public Policy {
 public:
  using Maker = std::unique_ptr<ActingNetwork> (*)(const nn::Scope&, const NetworkConfig&);

  ModelFreePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device,
                  Maker make_network, int64_t state_interval);

  Tensors InitialState(EnvSlice slice) const override;
  Decision Act(const Tensors& rows, const Tensors& state, ActingMode mode,
               const nn::Noise& noise) const override;
  std::unique_ptr<FusedPolicy> Fuse() const override { return network_->Fuse(network_config_); }
  int64_t state_interval() const override { return state_interval_; }
  Tensors DeriveColumns(const Tensors& episode) const override {
    return network_config_.format.scaling().ReturnsOf(episode);
  }
  const Tensors& weights() const override { return weights_; }

 protected:
  const NetworkConfig network_config_;

 private:
  Tensors weights_;
  std::unique_ptr<ActingNetwork> network_;
  int64_t state_interval_;
};

template <typename Made>
std::unique_ptr<ActingNetwork> MakeActingNetwork(const nn::Scope& scope,
                                                 const NetworkConfig& network_config) {
  return std::make_unique<Made>(scope, network_config);
}

// Makes the policy of an agent that reads a queue. Its sequences lie end to end, so it stores a
// state every learners.sequence_length rows.
template <typename Made>
std::unique_ptr<Policy> MakeQueuePolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                        torch::Device device) {
  return std::make_unique<ModelFreePolicy>(spec, spaces, device, MakeActingNetwork<Made>,
                                           spec.learners().sequence_length());
}

}  // namespace dreamweir::agents::model_free
