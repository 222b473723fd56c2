// Helpers for tests of tensor code.
#pragma once

#include <vector>

#include "common/nn/core/tensors.h"
#include "common/nn/kernels/dispatch.h"
#include "tests/support/basics.h"

namespace dreamweir::test {

// Succeeds if the shapes match and the largest error is at most `tolerance` times the largest
// expected magnitude.
::testing::AssertionResult CloseOverall(const Tensor& got, const Tensor& expected,
                                        double tolerance = 1e-4);
::testing::AssertionResult CloseOverall(const Tensors& got, const Tensors& expected,
                                        double tolerance = 1e-4);

// Succeeds if the shapes match and each element's error is at most `tolerance` * (1 + |expected|).
::testing::AssertionResult CloseEach(const Tensor& got, const Tensor& expected, double tolerance);

inline Tensor Column(const std::vector<double>& values, torch::ScalarType type = torch::kFloat32) {
  return torch::tensor(values, torch::kFloat64).to(type).unsqueeze(1);
}

// Returns the CPU kernel paths that this processor supports, the plain one first.
std::vector<nn::fused::Path> AllPaths();

// Calls `function` with the kernel path set to `path`, and names the path in any failure.
template <typename Function>
auto OnPath(nn::fused::Path path, Function function) {
  SCOPED_TRACE(nn::fused::PathName(path));
  struct Restore {
    ~Restore() { nn::fused::SetPath(nn::fused::BestPath()); }
  } const restore;
  nn::fused::SetPath(path);
  return function();
}

// Adds Gaussian noise to each parameter in place, since many start at exactly 0 or 1 and would hide
// mistakes.
void Perturb(const Tensors& parameters, uint64_t seed);

}  // namespace dreamweir::test
