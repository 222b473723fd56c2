#pragma once

#include <array>

#include "common/agents/sac/network_pass.h"

namespace dreamweir::agents::sac {

// Holds what an update reads of its steps. Each tensor is [T, B, ...].
struct Steps {
  Tensor hidden, state;  // These are the actor's input, and the critics' beside the action.
  Tensor next_hidden, next_state;  // These are the same where the target bootstraps.
  Tensor actions, returns, discounts;
  Tensor noise, next_noise;
  Tensor weights;  // A weighted sum is the mean over the trained steps.
};

// Computes SAC's gradients on the CPU without autograd. It gives none to the steps' states, so the
// encoders must have no weights. Not thread-safe.
class FusedUpdate {
 public:
  FusedUpdate(const Network& actor, const Critics& critics, const Critics& targets,
              const v1::SacSpec& spec, int64_t rows);

  int64_t rows() const { return std::ssize(log_probabilities_); }

  // Writes the gradients of the networks and of `log_temperature`, and returns the metrics.
  Tensors WriteGradients(const Steps& steps, const Tensor& log_temperature, double target_entropy);

 private:
  using Matrix = nn::fused::Matrix;

  // Returns the critics' input for `state` and a draw from the actor, and sets log_probabilities_.
  Tensor Sample(const Tensor& hidden, const Tensor& state, const Tensor& noise);
  // Replaces logits by probabilities, and returns each row's mean. If `targets` has data, it also
  // adds each row's weighted cross-entropy to `loss`.
  std::vector<float> Means(Matrix outputs, Matrix targets = {}, const float* weights = nullptr,
                           double* loss = nullptr) const;
  Tensor Targets(const Steps& steps, float temperature);
  // These return the weighted sums of the critics' loss, and of the value of the actor's draws.
  double TrainCritics(const Steps& steps, const Tensor& targets);
  double TrainActor(const Steps& steps, float temperature);

  NetworkPass actor_;
  std::array<NetworkPass, 2> critics_, targets_;
  std::vector<float> atoms_, log_probabilities_;
  Tensor actor_input_;
  Matrix actor_outputs_;
};

}  // namespace dreamweir::agents::sac
