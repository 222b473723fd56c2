#pragma once

#include <optional>
#include <vector>

#include "common/data/space.h"
#include "common/nn/pytorch_compat/image_engine.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::diamond {

// Implements DIAMOND's actor-critic. Its parameters are named as in DIAMOND's checkpoints.
class DiamondNetwork {
 public:
  // Each tensor is [T, B, ...].
  struct Output {
    Tensor logits, values;
    Tensor states;  // This is the LSTM's state after each step: h, and then c.
  };

  // `image` is [height, width, channels].
  DiamondNetwork(const nn::Scope& scope, const v1::DiamondSpec& spec, const Shape& image,
                 int64_t logits);

  // `images` are in [-1, 1], and `state` is from before the first of them.
  Output operator()(const Tensor& images, const Tensor& is_first, const Tensor& state) const;

  int64_t state_size() const { return 2 * memory_.size(); }

 private:
  struct Stage {
    nn::GroupNorm norm;
    nn::Conv conv;
    std::optional<nn::Conv> projection;
  };

  nn::Scope scope_;  // It is used only during construction.
  nn::Conv first_;
  std::vector<Stage> stages_;
  nn::Lstm memory_;
  nn::Dense actor_, critic_;
};

}  // namespace dreamweir::agents::diamond
