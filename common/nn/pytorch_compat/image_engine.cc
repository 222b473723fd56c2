#include "common/nn/pytorch_compat/image_engine.h"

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

Tensor ImageEngine::Normalize(const GroupNorm& norm, const Tensor& x, const Tensor& condition) {
  const Tensor exact = x.scalar_type() == torch::kBFloat16 ? x.to(torch::kFloat32) : x;
  Tensor normed = ChannelsLast(torch::group_norm(ChannelsFirst(exact), GroupNorm::Groups(x.size(3)),
                                                 norm.weight, norm.bias, GroupNorm::kEps));
  if (norm.weight.defined()) return normed;
  const std::vector<Tensor> halves =
      norm.modulation(condition).view({x.size(0), 1, 1, -1}).chunk(2, -1);
  return torch::addcmul(halves[1], normed, 1 + halves[0]);
}

Tensor ImageEngine::Stage(const GroupNorm& norm, const Conv& conv, Parts x, const Tensor& condition,
                          const Tensor& residual) {
  const Tensor y = Convolve(conv, torch::silu(Normalize(norm, Join(x.vec()), condition)));
  return residual.defined() ? y + residual : y;
}

Tensor ImageEngine::Attend(const SelfAttention& attention, const Tensor& x) {
  const Tensor normed = Normalize(attention.norm, x, {});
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
