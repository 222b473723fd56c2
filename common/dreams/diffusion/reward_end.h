#pragma once

#include <optional>

#include "common/data/array.h"
#include "common/dreams/diffusion/unet.h"
#include "common/nn/core/noise.h"
#include "common/nn/distributions/two_hot.h"

namespace dreamweir::dreams::diffusion {

// Returns the cross-entropy of each of `classes` under `logits`, whose last axis runs over the
// classes.
Tensor CrossEntropy(const Tensor& logits, const Tensor& classes);
Tensor SampleClass(const Tensor& logits, const nn::Noise& noise, std::string_view name);

// Predicts each transition's reward and whether the episode ends there, with an LSTM over the
// earlier transitions.
class RewardEnd {
 public:
  // Each tensor is [T, B, ...].
  struct Prediction {
    Tensor reward_logits;  // The classes are two-hot bins, or -1, 0 and 1 if the spec has `signs`.
    Tensor end_logits;     // The classes are continuing and ending.
    Tensor states;         // Holds the LSTM's state after each transition.
  };

  // `image` is [height, width, channels].
  RewardEnd(const nn::Scope& scope, const v1::RewardEndSpec& spec, const Shape& image,
            int64_t action_width);

  // Predicts the T transitions between `frames`, [T + 1, B, ...]. `actions` and `forgets` have an
  // entry for each transition. Where `forgets` is true, the LSTM starts from zeros.
  Prediction operator()(nn::ImageEngine& engine, const Tensor& frames, const Tensor& actions,
                        const Tensor& forgets, const Tensor& state) const;

  // Returns the cross-entropy loss of each reward.
  Tensor RewardLoss(const Tensor& logits, const Tensor& rewards) const;
  // Returns the expected reward, or samples one if the spec has `signs`.
  Tensor Reward(const Tensor& logits, const nn::Noise& noise) const;

  int64_t state_size() const { return 2 * memory_.size(); }

 private:
  Tensor action_rows_;
  nn::Conv first_;
  Descent descent_;
  nn::Lstm memory_;
  nn::Dense hidden_, logits_;
  // Both are empty if the spec has `signs`. Then logits_ gives the reward's logits, followed by the
  // end's.
  std::optional<nn::Dense> reward_logits_;
  std::optional<nn::TwoHot> two_hot_;
};

}  // namespace dreamweir::dreams::diffusion
