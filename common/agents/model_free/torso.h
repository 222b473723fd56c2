#pragma once

#include <optional>
#include <string>

#include "common/agents/model_free/inputs.h"
#include "common/nn/distributions/action_head.h"
#include "common/nn/layers/encoder.h"
#include "common/nn/layers/recurrent_core.h"

namespace dreamweir::agents::model_free {

// What an agent's networks are built from.
struct NetworkConfig {
  NetworkConfig(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device);

  // A head's hidden layers, for a torso's output of `in` units.
  nn::Mlp Trunk(const nn::Scope& scope, int64_t in) const;
  int64_t TrunkWidth(int64_t in) const { return head_widths.empty() ? in : head_widths.back(); }
  // Those, and a linear layer.
  nn::Mlp Head(const nn::Scope& scope, int64_t in, int64_t out, double gain = 1) const;
  nn::EncoderOptions encoder() const;
  nn::Activation activation() const;
  nn::ActionHead::Style policy_style() const;

  const v1::ExperimentSpec spec;
  const v1::NetworkSpec network;
  const v1::ActingSpec acting;
  const InputFormat format;
  const std::vector<int64_t> head_widths;
};

// The encoder and the memory, on which all of a network's heads sit.
class Torso {
 public:
  // Each [T, B, ...].
  struct Output {
    Tensor features;  // The encoder's.
    Tensor hidden;
    Tensor states;  // After each step. Undefined without memory.
  };

  // `name` is that of its parameters and of its state.
  Torso(const nn::Scope& scope, const std::string& name, const NetworkConfig& network_config,
        int64_t extra_width = 0);

  // `state` is from before the first step. `extra` is a further input, [T, B, extra_width].
  Output operator()(const Tensors& inputs, const Tensors& state, const Tensor& extra = {}) const;
  // The same, and then moves `state` past the last step.
  Output Advance(const Tensors& inputs, Tensors& state, const Tensor& extra = {}) const;

  // Empty without memory.
  Tensors InitialState(int64_t count) const;
  int64_t size() const { return size_; }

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
