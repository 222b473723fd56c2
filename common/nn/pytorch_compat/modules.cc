#include "common/nn/pytorch_compat/modules.h"

#include <absl/strings/str_cat.h>

#include <numbers>

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/cuda/recurrent_core.h"

namespace dreamweir::nn {
namespace {

// This gain gives the standard deviation of PyTorch's default initialization.
constexpr double kGain = std::numbers::inv_sqrt3;

}  // namespace

Dense::Dense(const Scope& scope, int64_t in, int64_t out, double gain, bool has_bias)
    : weight(scope.Random("weight", {out, in}, in, kGain * gain)),
      bias(has_bias ? scope.Constant("bias", out, 0) : Tensor()),
      bfloat16(scope.bfloat16()) {}

Tensor Dense::operator()(const Tensor& x) const {
  if (!bfloat16) return torch::linear(x, weight, bias);
  const Tensor product =
      torch::linear(x.to(torch::kBFloat16), weight.to(torch::kBFloat16)).to(torch::kFloat32);
  return bias.defined() ? product + bias : product;
}

Conv::Conv(const Scope& scope, int64_t in, int64_t out, int64_t kernel, double gain, int64_t stride)
    : weight(scope.Random("weight", {out, in, kernel, kernel}, in * kernel * kernel, kGain * gain)),
      bias(scope.Constant("bias", out, 0)),
      stride(stride),
      bfloat16(scope.bfloat16()) {}

GroupNorm GroupNorm::Fixed(const Scope& scope, int64_t channels) {
  const Scope own = scope / "norm";
  return {.weight = own.Constant("weight", channels, 1), .bias = own.Constant("bias", channels, 0)};
}

GroupNorm GroupNorm::Adaptive(const Scope& scope, int64_t channels, int64_t condition) {
  return {.modulation = Dense(scope / "linear", condition, 2 * channels)};
}

SelfAttention::SelfAttention(const Scope& scope, int64_t channels)
    : heads(std::max<int64_t>(1, channels / 8)),
      norm(GroupNorm::Fixed(scope / "norm", channels)),
      qkv(scope / "qkv_proj", channels, 3 * channels, 1),
      out(scope / "out_proj", channels, channels, 1, /*gain=*/0) {}

Lstm::Lstm(const Scope& scope, int64_t in, int64_t size, std::string_view suffix) {
  const auto make = [&](Dense& layer, std::string_view name, int64_t width) {
    layer.weight = scope.Random(absl::StrCat("weight_", name, suffix), {4 * size, width}, width);
    layer.bias = scope.Constant(absl::StrCat("bias_", name, suffix), 4 * size, 0);
    layer.bfloat16 = scope.bfloat16();
  };
  make(input_, "ih", in);
  make(recurrent_, "hh", size);
  input_.bias.detach().narrow(0, size, size).fill_(1);  // The forget gate starts open.
}

Tensor Lstm::operator()(const Tensor& inputs, const Tensor& forgets, const Tensor& state) const {
  if (gpu::Handles(inputs) && !fused::NeedsGradient({state})) {
    const Tensor bias = recurrent_.bias.clone();
    bias.narrow(0, size(), size()).sub_(1);  // The scan's forget gate has an offset of its own.
    const Layer recurrent{.weight = recurrent_.weight.t(), .bfloat16 = recurrent_.bfloat16};
    return gpu::ScanRecurrentCore(Cell::kLstm, input_(inputs) + bias, recurrent, forgets, state);
  }
  std::vector<Tensor> states = input_(inputs).unbind(0);
  for (int64_t t = 0; t < std::ssize(states); ++t) {
    const std::vector<Tensor> before =
        (t == 0 ? state : states[t - 1]).masked_fill(forgets[t].unsqueeze(-1), 0).chunk(2, -1);
    const std::vector<Tensor> gates = (states[t] + recurrent_(before[0])).chunk(4, -1);
    const Tensor c = gates[1].sigmoid() * before[1] + gates[0].sigmoid() * gates[2].tanh();
    states[t] = torch::cat({gates[3].sigmoid() * c.tanh(), c}, -1);
  }
  return torch::stack(states);
}

}  // namespace dreamweir::nn
