#pragma once

#include <optional>
#include <string>

#include "common/agents/model_free/inputs.h"
#include "common/nn/distributions/action_head.h"
#include "common/nn/layers/encoder.h"
#include "common/nn/layers/recurrent_core.h"

namespace dreamweir::agents::model_free {

// Holds the settings that an agent's networks are built from.
struct NetworkConfig {
  NetworkConfig(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device);

  // Builds a head's hidden layers, for a torso's output of `in` units.
  nn::Mlp Trunk(const nn::Scope& scope, int64_t in) const;
  int64_t TrunkWidth(int64_t in) const { return head_widths.empty() ? in : head_widths.back(); }
  // Builds a Trunk followed by a linear layer of `out` units.
  nn::Mlp Head(const nn::Scope& scope, int64_t in, int64_t out, double gain = 1) const;
  nn::EncoderOptions encoder(const Spaces& spaces) const;
  nn::Activation activation() const;
  nn::ActionHead::Style policy_style() const;

  const v1::ExperimentSpec spec;
  const v1::NetworkSpec network;
  const v1::ActingSpec acting;
  const InputFormat format;
  const std::vector<int64_t> head_widths;
};

// Combines the encoder and the optional recurrent core, which all of a network's heads share.
class Torso {
 public:
  // Each tensor is [T, B, ...].
  struct Output {
    Tensor features;  // This is the encoder's output.
    Tensor hidden;
    Tensor states;   // This is the state after each step, or undefined without memory.
    Tensors losses;  // A user's encoder gives these while gradients are enabled.
  };

  // `name` names both its parameters and its entry in the state.
  Torso(const nn::Scope& scope, const std::string& name, const NetworkConfig& network_config,
        int64_t extra_width = 0);

  // Unrolls `inputs` from `state`. `extra` is a further input, [T, B, extra_width].
  Output operator()(const Tensors& inputs, const Tensors& state, const Tensor& extra = {}) const;
  // Unrolls `inputs`, and then advances `state` past the last step.
  Output Advance(const Tensors& inputs, Tensors& state, const Tensor& extra = {}) const;

  // Returns a state of zeros for `count` sequences. It is empty without memory.
  Tensors InitialState(int64_t count) const;
  int64_t size() const { return size_; }
  bool has_weights() const { return memory_ || encoder_.has_weights(); }
  const nn::Encoder& encoder() const { return encoder_; }

 private:
  std::string name_;
  torch::Device device_;
  nn::Encoder encoder_;
  std::optional<nn::RecurrentCore> memory_;
  int64_t size_;
};

// The key of a torso's state starts with this.
inline constexpr std::string_view kMemory = "memory/";

}  // namespace dreamweir::agents::model_free
