#pragma once

#include <vector>

#include "common/nn/distributions/action_head.h"
#include "common/nn/kernels/cpu/mlp_pass.h"

namespace dreamweir::nn::fused {

// Is an MlpPass through a trunk and an ActionHead, with the head's ActionDistribution for one row
// at a time. Actions, noise and masks are vectors of the codec's width.
class PolicyPass {
 public:
  // The head must have one variant and no unimix, and its normals Bounding::kFree.
  static bool Handles(const Mlp& trunk, const ActionHead& head);

  PolicyPass(const Mlp& trunk, const ActionHead& head);

  int64_t width() const { return std::ssize(centres_); }
  // Returns the width of ActionDistribution::SampledAction::parameters.
  int64_t parameter_width() const { return parameter_width_; }

  void SetInput(int64_t row, const float* values) const { network_.SetInput(row, values); }
  void Forward(int64_t rows);

  // Makes the distribution that of one row. If `legal` is null, all choices are.
  void Select(int64_t row, const bool* legal);
  void Sample(const float* noise, float* action, float* parameters) const;
  float LogProbability(const float* action) const;
  float Entropy() const;
  // Sets the selected row's gradient, from the loss's slopes in LogProbability() and Entropy().
  void SetGradient(const float* action, float of_log_probability, float of_entropy);

  // These need the gradient of each row. See MlpPass.
  void Backward() { network_.Backward(); }
  void FlushGradients();

 private:
  // Describes one categorical, or a vector of normals, which is [begin, end) of an action.
  struct Factor {
    int64_t begin, end;
    Matrix location, gradient;
    Tensor log_deviation;  // A categorical has none.
  };

  float CategoricalEntropy(const Factor& factor) const;

  MlpPass network_;
  std::vector<Factor> factors_;
  int64_t parameter_width_ = 0;
  int64_t row_ = 0;
  const bool* legal_ = nullptr;
  // For a choice, these are its log-probability and its probability. For a normal, they are its
  // mean and its standard deviation.
  std::vector<float> centres_, sizes_;
  std::vector<float> log_deviations_, log_deviation_sums_;
};

}  // namespace dreamweir::nn::fused
