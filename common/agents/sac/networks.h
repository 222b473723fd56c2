// SAC's actor, and the kind of network that it shares with the critics.
#pragma once

#include <array>
#include <vector>

#include "common/agents/model_free/policy.h"

namespace dreamweir::agents::sac {

// Is an embedding, residual blocks, a norm and a linear output, as in FlashSAC. Its norms are RMS
// norms of each row, and not batch norms, so that ranks need not share statistics. Without blocks,
// it is a plain head.
struct Network {
  Network(const nn::Scope& scope, const model_free::NetworkConfig& config, int64_t in, int64_t out,
          double gain);

  Tensor operator()(const Tensor& input) const;

  // Returns a view through which gradients reach the input, but not the weights.
  Network Detached() const;
  // Gives each hidden unit's incoming weights a length of 1, if the bool `due` is true and the
  // network is not plain. The norms hide a weight's growth, which would otherwise slow its learning
  // down.
  void NormalizeWeights(const Tensor& due) const;

  nn::Mlp stem;  // This is the whole of a plain network.
  std::vector<nn::Mlp> blocks;
  nn::Layer norm, output;
};

using Critics = std::array<Network, 2>;

// The actor's second half of outputs gives the logarithms of its deviations, through a sigmoid. An
// output of 0 gives a deviation of 1, so the first actions cover their range.
inline constexpr double kLeastLogDeviation = -5, kLogDeviationSpan = 7;
inline constexpr double kDeviationOffset = 0.916290731874155;  // This is log(5 / 2).

// Holds a draw from a Gaussian that tanh has squashed into [-1, 1].
struct SquashedSample {
  Tensor action;
  Tensor log_probability;  // It is summed over the action's last axis.
};

class Actor final : public model_free::ActingNetwork {
 public:
  Actor(const nn::Scope& scope, const model_free::NetworkConfig& config);

  const model_free::Torso& torso() const { return torso_; }
  const Network& network() const { return network_; }

  // `noise` is standard normal, and shaped like the action. Gradients flow through the action.
  SquashedSample Sample(const Tensor& hidden, const Tensor& noise) const;

  Tensors InitialState(EnvSlice /*slice*/) const override { return {}; }
  Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                const nn::Noise& noise) const override;

 private:
  int64_t width_;
  model_free::Torso torso_;
  Network network_;
};

}  // namespace dreamweir::agents::sac
