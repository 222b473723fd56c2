#pragma once

#include "common/agents/model_free/actor_critic.h"
#include "common/nn/kernels/cpu/matrix.h"

namespace dreamweir::agents::model_free {

// Holds what small networks read of an Experience, as rows that cost nothing to reach. Step t of
// sequence b is row t * sequences + b.
class FusedInputs {
 public:
  // Returns whether the heads are all that is trained, and an MlpPass can run the critic.
  static bool CanRead(const Torso& torso, const Critic& critic, const Experience& experience);

  // `hidden` is the torso's output.
  FusedInputs(const Tensor& hidden, const Critic& critic, const Experience& experience,
              const Recorded& recorded);

  // Returns null if all actions are legal.
  const bool* legal(int64_t row) const {
    return masks_ == nullptr ? nullptr : masks_ + row * actions.columns;
  }

  int64_t steps, sequences;
  nn::fused::Matrix features, critic_features;  // These also cover the step after the trained ones.
  nn::fused::Matrix actions;

 private:
  const Tensor& Keep(const Tensor& tensor) { return owners_.emplace_back(tensor.contiguous()); }

  std::vector<Tensor> owners_;
  const bool* masks_ = nullptr;
};

}  // namespace dreamweir::agents::model_free
