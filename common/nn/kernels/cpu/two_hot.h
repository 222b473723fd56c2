// These implement TwoHot::Mean() and TwoHot::Loss(), on values in the space of `bins`. Neither
// writes the softmax or the encoded targets to memory.
#pragma once

#include "common/nn/distributions/two_hot.h"

namespace dreamweir::nn::fused {

Tensor TwoHotMean(const Tensor& logits, const Tensor& bins);

Tensor TwoHotLoss(const Tensor& logits, const Tensor& bins,
                  const std::vector<TwoHot::Target>& targets);

}  // namespace dreamweir::nn::fused
