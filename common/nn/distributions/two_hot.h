#pragma once

#include <cstdint>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// Represents a distribution over a real number as logits, [..., bins], on evenly spaced points from
// -20 to 20. By default the bins lie at the symexp of those points, and two-hot encoding and the
// mean work on raw values. With `in_symlog` the bins are the points themselves, and both work in
// symlog space.
class TwoHot {
 public:
  struct Target {
    Tensor value;
    double weight = 1;
  };

  TwoHot(int64_t bins, const torch::TensorOptions& options, bool in_symlog = false);

  const Tensor& bins() const { return bins_; }

  // Returns the mean without gradient. It is exactly 0 for uniform logits, although the outer bins
  // are near ±5e8.
  Tensor Mean(const Tensor& logits) const;
  Tensor MeanWithGradient(const Tensor& logits) const;

  // Returns [..., bins], with each value's weight split between its two neighbouring bins.
  Tensor Encode(const Tensor& value) const;

  // Returns the weighted sum of the cross-entropies with the encoded targets, which get no
  // gradient.
  Tensor Loss(const Tensor& logits, std::vector<Target> targets) const;

 private:
  Tensor ToBins(const Tensor& value) const;
  Tensor FromBins(const Tensor& value) const;

  bool in_symlog_;
  Tensor bins_;
};

}  // namespace dreamweir::nn
