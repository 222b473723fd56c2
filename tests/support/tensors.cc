#include "tests/support/tensors.h"

#include <ATen/CPUGeneratorImpl.h>

namespace dreamweir::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;

AssertionResult Within(const Tensor& got, const Tensor& expected, const Tensor& allowed) {
  if (!got.defined() || got.sizes() != expected.sizes()) {
    return AssertionFailure() << "the shape is " << got.sizes() << ", not " << expected.sizes();
  }
  const Tensor error = (got.detach().to(torch::kFloat64) - expected.to(torch::kFloat64)).abs();
  if ((error <= allowed).all().item<bool>()) return ::testing::AssertionSuccess();
  const auto worst = (error - allowed).argmax().item<int64_t>();
  return AssertionFailure() << "element " << worst << " is " << got.flatten()[worst].item<double>()
                            << ", not " << expected.flatten()[worst].item<double>();
}

}  // namespace

AssertionResult CloseOverall(const Tensor& got, const Tensor& expected, double tolerance) {
  return Within(got, expected, tolerance * expected.to(torch::kFloat64).abs().max());
}

AssertionResult CloseOverall(const Tensors& got, const Tensors& expected, double tolerance) {
  if (got.size() != expected.size()) return AssertionFailure() << "the names differ";
  for (const auto& [name, tensor] : expected) {
    AssertionResult result = CloseOverall(got.at(name), tensor, tolerance);
    if (!result) return result << ", in " << name;
  }
  return ::testing::AssertionSuccess();
}

AssertionResult CloseEach(const Tensor& got, const Tensor& expected, double tolerance) {
  return Within(got, expected, tolerance * (1 + expected.abs()));
}

std::vector<nn::fused::Path> AllPaths() {
  std::vector<nn::fused::Path> paths;
  for (int i = 0; i <= static_cast<int>(nn::fused::BestPath()); ++i)
    paths.push_back(static_cast<nn::fused::Path>(i));
  return paths;
}

void Perturb(const Tensors& parameters, uint64_t seed) {
  const torch::NoGradGuard no_grad;
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  for (const auto& [name, tensor] : parameters)
    tensor.add_(torch::randn(tensor.sizes(), generator).to(tensor.device()), 0.1);
}

}  // namespace dreamweir::test
