#pragma once

#include <array>
#include <vector>

#include "common/nn/distributions/action_head.h"
#include "common/nn/kernels/compiler.h"
#include "common/nn/kernels/cpu/mlp_pass.h"

namespace dreamweir::nn::fused {

// Is an MlpPass through a trunk and an ActionHead, followed by the head's ActionDistribution.
// Actions, noise and masks are vectors of the codec's width.
class PolicyPass {
 public:
  using PerRow = std::array<float, MlpPass::kRows>;

  // The head must have no unimix, and its normals Bounding::kFree.
  static bool Handles(const Mlp& trunk, const ActionHead& head);

  PolicyPass(const Mlp& trunk, const ActionHead& head);
  // Makes a pass through one categorical, whose logits are the output of `network`.
  explicit PolicyPass(const Mlp& network);

  int64_t width() const { return std::ssize(elements_); }
  // Returns the width of ActionDistribution::SampledAction::parameters.
  int64_t parameter_width() const { return parameter_width_; }

  // Sets one row's input, and which of the head's variants it takes. If `legal` is null, all
  // choices are.
  void SetInput(int64_t row, const float* values, const bool* legal = nullptr,
                int64_t variant = 0) {
    network_.SetInput(row, values);
    variant_[row] = static_cast<float>(variant);
    for (int64_t i = 0; i < width(); ++i)
      elements_[i].legal[row] = legal == nullptr || legal[i] ? 1 : 0;
  }
  void SetAction(int64_t row, const float* action) {
    for (Element& element : elements_) element.action[row] = *action++;
  }
  // Computes the distributions of the first `rows` rows, which all that follows is about.
  void Forward(int64_t rows);

  float Probability(int64_t row, int64_t choice) const { return elements_[choice].size[row]; }
  // Draws an action, and also sets it as the row's.
  void Sample(int64_t row, const float* noise, float* action, float* parameters);
  // Returns the log-probability of each row's action.
  PerRow LogProbabilities() const;
  PerRow Entropies() const;

  // Takes the loss's slopes in LogProbabilities() and Entropies(). See MlpPass.
  void Backward(const PerRow& of_log_probability, const PerRow& of_entropy);
  void FlushGradients();

 private:
  // Describes one categorical, or a vector of normals, which is [begin, end) of an action.
  struct Factor {
    int64_t begin, end;
    Matrix location, gradient;  // These are the first variant's units.
    int64_t variant_units;      // This is the distance from one variant's units to the next's.
    Tensor log_deviation;       // A categorical has none.
    std::vector<float> log_deviation_sums =
        std::vector<float>(log_deviation.defined() ? log_deviation.numel() : 0);
  };

  // Holds one element of the action for all rows. For a choice, `centre` and `size` are its
  // log-probability and its probability. For a normal, they are its mean and its standard
  // deviation.
  struct alignas(64) Element {
    PerRow legal, action, centre, size, log_size;
  };

  DW_INLINE inline void SelectVariants(const Factor& factor);
  DW_INLINE inline void Normalize(const Factor& factor);
  DW_INLINE inline void AddEntropies(const Factor& factor, PerRow& sums) const;
  DW_INLINE inline void SetGradients(Factor& factor, const PerRow& of_log_probability,
                                     const PerRow& of_entropy) const;

  MlpPass network_;
  std::vector<Factor> factors_;
  std::vector<Element> elements_;
  PerRow variant_{};
  int64_t parameter_width_ = 0, variants_ = 1, rows_ = 0;
};

}  // namespace dreamweir::nn::fused
