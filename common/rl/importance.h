#pragma once

#include <vector>

#include "common/nn/distributed/collective.h"

namespace dreamweir::rl {

// Returns the importance weights of prioritized replay: probability^-exponent, divided by the
// largest such weight on any rank. All ranks must call it.
inline Tensor ImportanceWeights(const std::vector<double>& probabilities, double exponent,
                                nn::Collective& ranks) {
  const Tensor own = torch::tensor(probabilities, torch::kFloat64);
  return (ranks.AllGather(own.min()).min() / own).pow(exponent).to(torch::kFloat32);
}

}  // namespace dreamweir::rl
