// What tests of tensor code need.
#pragma once

#include <vector>

#include "common/nn/core/tensors.h"
#include "common/nn/kernels/dispatch.h"
#include "tests/support/basics.h"

namespace dreamweir::test {

// The largest error is at most `tolerance` times the largest expected magnitude.
::testing::AssertionResult CloseOverall(const Tensor& got, const Tensor& expected,
                                        double tolerance = 1e-4);
::testing::AssertionResult CloseOverall(const Tensors& got, const Tensors& expected,
                                        double tolerance = 1e-4);

// Each error is at most `tolerance` times (1 + |expected|).
::testing::AssertionResult CloseEach(const Tensor& got, const Tensor& expected, double tolerance);

inline Tensor Column(const std::vector<double>& values, torch::ScalarType type = torch::kFloat32) {
  return torch::tensor(values, torch::kFloat64).to(type).unsqueeze(1);
}

// Those that this processor has, the plain one first.
std::vector<nn::fused::Path> AllPaths();

// Calls `function` on `path`, and names the path in any failure.
template <typename Function>
auto OnPath(nn::fused::Path path, Function function) {
  SCOPED_TRACE(nn::fused::PathName(path));
  struct Restore {
    ~Restore() { nn::fused::SetPath(nn::fused::BestPath()); }
  } const restore;
  nn::fused::SetPath(path);
  return function();
}

// Adds noise to each, since many parameters start at exactly 0 or 1 and would hide mistakes.
void Perturb(const Tensors& parameters, uint64_t seed);

}  // namespace dreamweir::test
