#pragma once

#include <optional>

#include "common/data/array.h"
#include "common/dreams/diffusion/unet.h"
#include "common/nn/core/noise.h"
#include "common/nn/distributions/two_hot.h"

namespace dreamweir::dreams::diffusion {

// Of each of `classes` under the logits along the last axis.
Tensor CrossEntropy(const Tensor& logits, const Tensor& classes);
Tensor SampleClass(const Tensor& logits, const nn::Noise& noise, std::string_view name);

// Predicts the reward and the end from transitions, with a memory of the earlier ones.
class RewardEnd {
 public:
  // Each [T, B, ...].
  struct Prediction {
    Tensor reward_logits;  // Of two-hot bins, or with `signs` of -1, 0 and 1.
    Tensor end_logits;     // Of going on, and of ending.
    Tensor states;         // After each transition.
  };

  // `image` is [height, width, channels].
  RewardEnd(const nn::Scope& scope, const v1::RewardEndSpec& spec, const Shape& image,
            int64_t action_width);

  // `frames` are [T + 1, B, ...]; `actions` and `forgets` are for the T transitions between them.
  // Where one `forgets`, it starts from zeros in place of the state before it.
  Prediction operator()(nn::ImageEngine& engine, const Tensor& frames, const Tensor& actions,
                        const Tensor& forgets, const Tensor& state) const;

  // The cross-entropy of each reward.
  Tensor RewardLoss(const Tensor& logits, const Tensor& rewards) const;
  // Returns the expected reward, or with `signs` draws one.
  Tensor Reward(const Tensor& logits, const nn::Noise& noise) const;

  int64_t state_size() const { return 2 * memory_.size(); }

 private:
  Tensor action_rows_;
  nn::Conv first_;
  Descent descent_;
  nn::Lstm memory_;
  nn::Dense hidden_, logits_;
  // Unless it predicts signs, whose logits come before those of the end.
  std::optional<nn::Dense> reward_logits_;
  std::optional<nn::TwoHot> two_hot_;
};

}  // namespace dreamweir::dreams::diffusion
