#pragma once

#include <vector>

#include "common/nn/distributions/action_head.h"
#include "common/nn/kernels/cpu/mlp_pass.h"

namespace dreamweir::nn::fused {

// Is an MlpPass through a trunk and an ActionHead, with the head's ActionDistribution for one row
// at a time. Actions, noise and masks are vectors of the codec's width.
class PolicyPass {
 public:
  // The head must have no unimix, and its normals Bounding::kFree.
  static bool Handles(const Mlp& trunk, const ActionHead& head);

  PolicyPass(const Mlp& trunk, const ActionHead& head);
  // Makes a pass through one categorical, whose logits are the output of `network`.
  explicit PolicyPass(const Mlp& network);

  int64_t width() const { return std::ssize(centres_); }
  // Returns the width of ActionDistribution::SampledAction::parameters.
  int64_t parameter_width() const { return parameter_width_; }

  void SetInput(int64_t row, const float* values) const { network_.SetInput(row, values); }
  void Forward(int64_t rows);

  // Makes the distribution that of one row and of one of the head's variants. If `legal` is null,
  // all choices are.
  void Select(int64_t row, const bool* legal, int64_t variant = 0);
  float Probability(int64_t choice) const { return sizes_[choice]; }
  void Sample(const float* noise, float* action, float* parameters) const;
  float LogProbability(const float* action) const;
  float Entropy() const;
  // Sets the selected row's gradient, from the loss's slopes in LogProbability() and Entropy().
  void SetGradient(const float* action, float of_log_probability, float of_entropy);

  // These need the gradient of each row. See MlpPass.
  void Backward();
  void FlushGradients();

 private:
  // Describes one categorical, or a vector of normals, which is [begin, end) of an action.
  struct Factor {
    int64_t begin, end;
    Matrix location, gradient;  // These are the first variant's.
    int64_t variant_units;      // This is the distance from one variant's units to the next's.
    Tensor log_deviation;       // A categorical has none.
  };

  float CategoricalEntropy(const Factor& factor) const;
  // Returns where the selected variant has element `i` of an action, among the factor's units.
  int64_t UnitOf(const Factor& factor, int64_t i) const {
    return variant_ * factor.variant_units + i - factor.begin;
  }
  // Does the same for a normal, among the deviations of all factors.
  int64_t DeviationOf(const Factor& factor, int64_t i) const {
    return variants_ * factor.begin + UnitOf(factor, i);
  }

  MlpPass network_;
  std::vector<Factor> factors_;
  int64_t parameter_width_ = 0;
  int64_t variants_ = 1;
  int64_t row_ = 0, variant_ = 0;
  const bool* legal_ = nullptr;
  // For a choice, these are its log-probability and its probability. For a normal, they are its
  // mean and its standard deviation.
  std::vector<float> centres_, sizes_;
  std::vector<float> deviations_, log_deviations_, log_deviation_sums_;
};

}  // namespace dreamweir::nn::fused
