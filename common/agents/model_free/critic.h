#pragma once

#include <optional>

#include "common/agents/model_free/torso.h"

namespace dreamweir::agents::model_free {

// A head of values on a torso's output. It also encodes the observations that only a critic sees.
class Critic {
 public:
  // The torso's output has `in` units, and the head has `out`, which start as 0.
  Critic(const nn::Scope& scope, const NetworkConfig& network_config, int64_t in, int64_t out);

  // Returns [T, B, out] for `hidden`, which belongs to the first T steps of a learner's `inputs`.
  Tensor operator()(const Tensor& hidden, const Tensors& inputs) const {
    return head_(HeadInputs(hidden, inputs));
  }

  Tensor HeadInputs(const Tensor& hidden, const Tensors& inputs) const;
  const nn::Mlp& head() const { return head_; }
  bool has_encoder_weights() const { return encoder_ && encoder_->has_weights(); }

 private:
  std::optional<nn::Encoder> encoder_;
  nn::Mlp head_;
};

}  // namespace dreamweir::agents::model_free
