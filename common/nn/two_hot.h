#pragma once

#include <cstdint>
#include <vector>

#include "common/nn/tensors.h"

namespace dreamweir::nn {

// A distribution over a real number, as logits [..., bins] on the symexp of evenly spaced points
// from -20 to 20.
class TwoHot {
 public:
  struct Target {
    Tensor value;
    double weight = 1;
  };

  TwoHot(int64_t bins, const torch::TensorOptions& options);

  const Tensor& bins() const { return bins_; }

  // Without gradient. Exactly 0 for uniform logits, although the outer bins are near 5e8.
  Tensor Mean(const Tensor& logits) const;

  // Splits each value between its two neighbouring bins: [..., bins].
  Tensor Encode(const Tensor& value) const;

  // The weighted sum of the cross-entropies with the encoded targets, which are constants.
  Tensor Loss(const Tensor& logits, const std::vector<Target>& targets) const;

 private:
  Tensor bins_;
};

}  // namespace dreamweir::nn
