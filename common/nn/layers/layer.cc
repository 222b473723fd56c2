#include "common/nn/layers/layer.h"

#include "common/nn/distributions/categorical.h"
#include "common/nn/kernels/cpu/layer.h"
#include "common/nn/kernels/cuda/norms.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/cuda/products.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {
namespace {

Tensor Rectify(Activation activation, const Tensor& x) {
  if (activation == Activation::kTanh) return x.tanh();
  return activation == Activation::kElu ? torch::elu(x) : x.relu();
}

}  // namespace

Layer Layer::Linear(const Scope& scope, int64_t in, int64_t out, double gain, int64_t blocks) {
  return {.weight = scope.Random("weight", {in / blocks, out}, in, gain),
          .bias = scope.Constant("bias", out, 0),
          .blocks = blocks,
          .bfloat16 = scope.bfloat16()};
}

Layer Layer::Hidden(const Scope& scope, int64_t in, int64_t out, double eps, int64_t blocks) {
  Layer layer = Norm(scope, out, eps);
  layer.weight = scope.Random("weight", {in / blocks, out}, in);
  layer.blocks = blocks;
  return layer;
}

Layer Layer::Norm(const Scope& scope, int64_t size, double eps) {
  const bool normed = scope.activation() <= Activation::kLayerNormSilu;
  return {.bias = scope.Constant("bias", size, 0),
          .scale = normed ? scope.Constant("scale", size, 1) : Tensor(),
          .eps = eps,
          .bfloat16 = scope.bfloat16(),
          .activation = scope.activation()};
}

Tensor Layer::operator()(const Tensor& x, const Tensor& more) const {
  if (more.defined() && more.is_floating_point()) return (*this)(torch::cat({x, more}, -1));
  if (!product && fused::Handles(weight, bfloat16)) {
    const Tensor input = bfloat16 ? x.to(torch::kFloat32) : x;  // A convolution's is bfloat16.
    if (activation == Activation::kRmsNormSilu) return fused::Apply(*this, input, more);
    Layer linear{.weight = weight, .blocks = blocks, .bfloat16 = bfloat16};
    if (scale.defined()) return Activate(fused::Apply(linear, input, more));
    linear.bias = bias;
    return Rectify(activation, fused::Apply(linear, input, more));
  }
  if (!more.defined()) return Activate(Project(x));
  const int64_t class_count = (weight.size(0) - x.size(-1)) / more.size(-1);
  const Tensor dense = Rounded(x);
  return Activate(Project(torch::cat({dense, OneHot(more, class_count, dense.scalar_type())}, -1)));
}

Tensor Layer::Project(const Tensor& x) const {
  if (product) return product(x);
  if (gpu::Handles(weight)) return gpu::Project(*this, x);
  if (blocks == 1) return Rounded(x).matmul(Rounded(weight));
  return torch::einsum("...gi,igo->...go", {Rounded(x).unflatten(-1, {blocks, -1}),
                                            Rounded(weight).unflatten(-1, {blocks, -1})})
      .flatten(-2);
}

Tensor Layer::Activate(const Tensor& projected) const {
  if (activation == Activation::kLayerNormSilu) {
    return torch::silu(torch::layer_norm(projected.to(scale.scalar_type()), scale.sizes(), scale,
                                         bias, eps))
        .to(projected.scalar_type());
  }
  if (activation != Activation::kRmsNormSilu)
    return Rectify(activation, projected + bias).to(projected.scalar_type());
  if (!scale.defined()) return bias.defined() ? projected + bias : projected;
  if (fused::Handles(projected)) return fused::Activate(*this, projected);
  if (gpu::Handles(projected)) return gpu::Activate(*this, projected);
  const Tensor x = projected + bias;
  return torch::silu(x * torch::rsqrt(x.square().mean(-1, true) + eps) * scale)
      .to(projected.scalar_type());
}

Mlp Mlp::Hidden(const Scope& scope, int64_t in, int64_t width, int count, double eps) {
  return Hidden(scope, in, std::vector<int64_t>(count, width), eps);
}

Mlp Mlp::Hidden(const Scope& scope, int64_t in, const std::vector<int64_t>& widths, double eps) {
  Mlp mlp;
  for (const int64_t width : widths) {
    mlp.layers.push_back(
        Layer::Hidden(scope / std::ssize(mlp.layers), std::exchange(in, width), width, eps));
  }
  return mlp;
}

Mlp Mlp::WithOutput(const Scope& scope, int64_t in, int64_t width, int count, double eps,
                    int64_t out, double gain) {
  Mlp mlp = Hidden(scope, in, width, count, eps);
  mlp.layers.push_back(Layer::Linear(scope / "output", count == 0 ? in : width, out, gain));
  return mlp;
}

Tensor Mlp::operator()(Tensor x, Tensor more) const {
  for (const Layer& layer : layers) x = layer(x, std::exchange(more, {}));
  return x;
}

}  // namespace dreamweir::nn
