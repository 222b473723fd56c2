#include "common/nn/pytorch_compat/image_engine.h"

#include "common/nn/kernels/cuda/norms.h"
#include "common/nn/kernels/cuda/operations.h"

namespace dreamweir::nn {

Tensor ImageEngine::Convolve(const Conv& conv, Parts x) {
  const torch::ScalarType type = conv.bfloat16 ? torch::kBFloat16 : conv.weight.scalar_type();
  const Tensor images = Join(x.vec()).to(type);
  if (conv.weight.size(2) == 1)
    return torch::linear(images, conv.weight.flatten(1).to(type), conv.bias.to(type));
  return ChannelsLast(torch::conv2d(ChannelsFirst(images.contiguous()), conv.weight.to(type),
                                    conv.bias.to(type), conv.stride, conv.weight.size(2) / 2));
}

Tensor ImageEngine::UpsampleConv(const Conv& conv, const Tensor& x) {
  const int64_t size[] = {2 * x.size(1), 2 * x.size(2)};
  return Convolve(conv, ChannelsLast(torch::upsample_nearest2d(ChannelsFirst(x), size)));
}

Tensor ImageEngine::Normalize(const GroupNorm& norm, const Tensor& x, const Tensor& condition,
                              bool has_silu, bool bfloat16) {
  const int64_t groups = GroupNorm::Groups(x.size(3));
  Tensor gain = norm.weight;
  Tensor shift = norm.bias;
  if (!gain.defined()) {
    const std::vector<Tensor> halves = norm.modulation(condition).chunk(2, -1);
    gain = 1 + halves[0];
    shift = halves[1];
  }
  const int64_t each[] = {x.size(0), x.size(3)};
  if (gpu::Handles(x)) {
    return gpu::GroupNorm(x, groups, GroupNorm::kEps, gain.expand(each), shift.expand(each),
                          has_silu, bfloat16 ? torch::kBFloat16 : torch::kFloat32);
  }
  const Tensor exact = x.scalar_type() == torch::kBFloat16 ? x.to(torch::kFloat32) : x;
  Tensor y = ChannelsLast(
      torch::group_norm(ChannelsFirst(exact), groups, norm.weight, norm.bias, GroupNorm::kEps));
  if (!norm.weight.defined())
    y = torch::addcmul(shift.unsqueeze(1).unsqueeze(1), y, gain.unsqueeze(1).unsqueeze(1));
  return has_silu ? torch::silu(y) : y;
}

Tensor ImageEngine::Stage(const GroupNorm& norm, const Conv& conv, Parts x, const Tensor& condition,
                          const Tensor& residual) {
  const Tensor y =
      Convolve(conv, Normalize(norm, Join(x.vec()), condition, /*has_silu=*/true, conv.bfloat16));
  return residual.defined() ? y + residual : y;
}

Tensor ImageEngine::Attend(const SelfAttention& attention, const Tensor& x) {
  const Tensor normed =
      Normalize(attention.norm, x, {}, /*has_silu=*/false, attention.qkv.bfloat16);
  const std::vector<Tensor> qkv =  // Each [count, heads, pixels, channels of a head].
      Convolve(attention.qkv, normed)
          .flatten(1, 2)
          .unflatten(2, {3, attention.heads, -1})
          .permute({2, 0, 3, 1, 4})
          .unbind(0);
  const Tensor mixed = torch::scaled_dot_product_attention(qkv[0], qkv[1], qkv[2]);
  const Tensor y = Convolve(attention.out, mixed.transpose(1, 2).reshape(x.sizes()));
  return y + normed.to(y.scalar_type());
}

}  // namespace dreamweir::nn
