#pragma once

#include "common/agents/policy.h"
#include "common/nn/distributions/action_codec.h"

namespace dreamweir::agents {

// Acts uniformly at random, on the CPU.
class RandomPolicy final : public Policy {
 public:
  explicit RandomPolicy(const Spaces& spaces) : codec_(spaces, torch::kCPU) {}

  Tensors InitialState(EnvSlice /*slice*/) const override { return {}; }

  Decision Act(const Tensors& rows, const Tensors& /*state*/, ActingMode /*mode*/,
               const nn::Noise& noise) const override {
    const Tensor draws = noise.Generate("action", nn::Noise::Kind::kUniform, {}, codec_.width());
    return {codec_.Decode(codec_.NearestLegal(2 * draws - 1, codec_.Legal(rows)))};
  }

  const Tensors& weights() const override { return none_; }

 private:
  nn::ActionCodec codec_;
  Tensors none_;
};

}  // namespace dreamweir::agents
