#pragma once

#include <optional>
#include <vector>

#include "common/data/space.h"
#include "common/nn/layers/user_module.h"
#include "common/nn/pytorch_compat/image_engine.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::diamond {

// Implements DIAMOND's actor-critic. Its parameters are named as in DIAMOND's checkpoints.
class DiamondNetwork {
 public:
  // Each tensor is [T, B, ...].
  struct Output {
    Tensor logits, values;
    Tensor states;   // This is the LSTM's state after each step: h, and then c.
    Tensors losses;  // A user's encoder gives these while gradients are enabled.
  };

  // `image` is [height, width, channels]. If `user` is not null, it replaces the convolutions.
  DiamondNetwork(const nn::Scope& scope, const v1::DiamondSpec& spec, const Shape& image,
                 int64_t logits, const UserEncoder* user = nullptr);

  // `images` are in [-1, 1], and `state` is from before the first of them.
  Output operator()(const Tensor& images, const Tensor& is_first, const Tensor& state) const;
  // Does the same for a network's inputs, in which `image` names the observation.
  Output operator()(const Tensors& inputs, const std::string& image, const Tensor& state) const;

  int64_t state_size() const { return 2 * memory_.size(); }

 private:
  struct Stage {
    nn::GroupNorm norm;
    nn::Conv conv;
    std::optional<nn::Conv> projection;
  };

  Output Remember(const Tensor& features, const Tensor& is_first, const Tensor& state) const;

  nn::Scope scope_;  // It is used only during construction.
  std::optional<nn::UserModule> user_;
  std::optional<nn::Conv> first_;
  std::vector<Stage> stages_;
  nn::Lstm memory_;
  nn::Dense actor_, critic_;
};

}  // namespace dreamweir::agents::diamond
