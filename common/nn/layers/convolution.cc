#include "common/nn/layers/convolution.h"

#include "common/nn/kernels/cpu/images/pool.h"
#include "common/nn/kernels/cuda/norms.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {
namespace {

Tensor Convolve(const Tensor& images, const Tensor& weight) {
  return ChannelsLast(torch::conv2d(
      ChannelsFirst(images), ChannelsFirst(weight.to(images.scalar_type())), {}, /*stride=*/1,
      /*padding=*/weight.size(1) / 2));
}

Tensor TapsOfCorners(int64_t kernel) {
  const int64_t reach = kernel / 2;
  const int64_t low_reach = (reach + 1) / 2;
  const auto range = [](int64_t first, int64_t last) { return torch::arange(first, last + 1); };
  const Tensor pixels = (range(0, 1).view({2, 1, 1}) + range(-reach, reach)).div(2, "floor");
  return (pixels == range(-low_reach, low_reach).unsqueeze(1)).to(torch::kFloat32);
}

bool HasFusedNorm(const Layer& norm, const Tensor& images) {
  return gpu::Handles(images) && norm.activation == Activation::kRmsNormSilu &&
         norm.scale.defined();
}

}  // namespace

Convolution::Convolution(const Scope& scope, int64_t in, int64_t out, int64_t kernel)
    : Convolution(scope, scope.Random("weight", {out, kernel, kernel, in}, kernel * kernel * in)) {}

Convolution::Convolution(const Scope& scope, Tensor weight)
    : weight_(std::move(weight)),
      type_(scope.bfloat16() ? torch::kBFloat16 : torch::kFloat32),
      meets_(TapsOfCorners(weight_.size(1)).to(scope.device())) {}

Convolution Convolution::ToTranspose(const Scope& scope, int64_t from, int64_t to, int64_t kernel) {
  // Each pixel of the result meets a quarter of the taps.
  return {scope, scope.Random("weight", {from, kernel, kernel, to}, kernel * kernel * from / 4)};
}

Tensor Convolution::ConvMaxPool(const Tensor& images) const {
  if (type_ != torch::kFloat32 || !fused::Handles(images))
    return ChannelsLast(torch::max_pool2d(ChannelsFirst(Convolve(images.to(type_), weight_)), 2));
  // Takes a few images at a time, so that neither the forward nor the backward pass holds the whole
  // batch at full resolution.
  constexpr int64_t kGroupFloats = 1 << 22;
  const int64_t each = images.size(1) * images.size(2) * weight_.size(0);
  std::vector<Tensor> groups = images.split(1 + kGroupFloats / each);
  for (Tensor& group : groups) group = fused::MaxPool(Convolve(group, weight_));
  return groups.size() == 1 ? groups[0] : torch::cat(groups);
}

Tensor Convolution::ConvMaxPool(const Tensor& images, const Layer& norm) const {
  if (!HasFusedNorm(norm, images) || images.size(1) % 2 != 0 || images.size(2) % 2 != 0)
    return norm.Activate(ConvMaxPool(images));
  return gpu::PoolAndActivate(norm, Convolve(images.to(type_), weight_));
}

// Neighbouring taps of a kernel read the same source pixel of an upsampled image, so they can be
// added first. That gives a smaller kernel for each of the 2x2 positions in an upsampled pixel: a
// 5x5 kernel takes 9 products in place of 25, and the upsampled image is never built.
Tensor Convolution::ConvolveCorners(const Tensor& images) const {
  const Tensor meets = meets_.to(weight_.scalar_type());
  return Convolve(
      images.to(type_),
      torch::einsum("pyr,orci,qxc->pqoyxi", {meets, weight_, meets}).flatten(0, 2).contiguous());
}

Tensor Convolution::UpsampleConv(const Tensor& images, const Layer& norm) const {
  if (!HasFusedNorm(norm, images)) return norm.Activate(UpsampleConv(images));
  return gpu::UpsampleAndActivate(norm, ConvolveCorners(images));
}

Tensor Convolution::UpsampleToPixels(const Tensor& images, const Tensor& bias) const {
  if (gpu::Handles(images)) return gpu::UpsampleToPixels(ConvolveCorners(images), bias);
  return (UpsampleConv(images) + bias).sigmoid();
}

Tensor Convolution::UpsampleConv(const Tensor& images) const {
  if (fused::CurrentPath() != fused::Path::kPlain) {
    return ConvolveCorners(images)
        .unflatten(3, {2, -1})
        .transpose(2, 3)
        .reshape({images.size(0), 2 * images.size(1), 2 * images.size(2), -1});
  }
  const int64_t size[] = {2 * images.size(1), 2 * images.size(2)};
  return Convolve(ChannelsLast(torch::upsample_nearest2d(ChannelsFirst(images.to(type_)), size)),
                  weight_);
}

Tensor Convolution::Strided(const Tensor& images, int64_t padding, int64_t stride) const {
  return ChannelsLast(torch::conv2d(ChannelsFirst(images.to(type_)),
                                    ChannelsFirst(weight_.to(type_)), {}, stride, padding));
}

Tensor Convolution::Transposed(const Tensor& images, int64_t padding) const {
  return ChannelsLast(torch::conv_transpose2d(ChannelsFirst(images.to(type_)),
                                              ChannelsFirst(weight_.to(type_)), {}, /*stride=*/2,
                                              padding));
}

}  // namespace dreamweir::nn
