#pragma once

#include <cstdint>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// A distribution over a real number, as logits [..., bins] on evenly spaced points from -20 to 20.
// Either their symexp stands for the number, or, `in_symlog`, they stand for its symlog. That is
// the space in which values are split between bins, and in which the mean is taken.
class TwoHot {
 public:
  struct Target {
    Tensor value;
    double weight = 1;
  };

  TwoHot(int64_t bins, const torch::TensorOptions& options, bool in_symlog = false);

  const Tensor& bins() const { return bins_; }

  // Without gradient. Exactly 0 for uniform logits, although the outer bins are near 5e8.
  Tensor Mean(const Tensor& logits) const;
  Tensor MeanWithGradient(const Tensor& logits) const;

  // Splits each value between its two neighbouring bins: [..., bins].
  Tensor Encode(const Tensor& value) const;

  // The weighted sum of the cross-entropies with the encoded targets, which are constants.
  Tensor Loss(const Tensor& logits, std::vector<Target> targets) const;

 private:
  Tensor ToBins(const Tensor& value) const;
  Tensor FromBins(const Tensor& value) const;

  bool in_symlog_;
  Tensor bins_;
};

}  // namespace dreamweir::nn
