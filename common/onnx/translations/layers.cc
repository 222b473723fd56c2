// Translates products, convolutions, norms, pooling and resizing.
#include <algorithm>

#include "common/onnx/operation.h"

namespace dreamweir::onnx {
namespace {

Translation Product(const std::string& second) {
  return [second](const Operation& call) { return call.Get().Apply("MatMul", {call.Get(second)}); };
}

Value Linear(const Operation& call) {
  const Value product = call.Get("input").Apply("MatMul", {call.Get("weight").Apply("Transpose")});
  return call.Has("bias") ? product + call.Get("bias") : product;
}

Value AddProduct(const Operation& call) {
  const Value product =
      call.Get("mat1").Apply("MatMul", {call.Get("mat2")}) * call.Real("alpha", 1);
  return product + call.Get() * call.Real("beta", 1);
}

Value Convolve(const Operation& call) {
  const int64_t axes = call.RankOf("input") - 2;
  Integers pads = call.IntsFor("padding", axes);
  pads.resize(2 * axes);
  std::copy_n(pads.begin(), axes, pads.begin() + axes);
  Attributes attributes = {{"strides", call.IntsFor("stride", axes)},
                           {"dilations", call.IntsFor("dilation", axes)},
                           {"pads", pads},
                           {"group", call.Int("groups")}};
  const bool transposed = call.Flag("transposed");
  if (transposed) attributes["output_padding"] = call.IntsFor("output_padding", axes);
  std::vector<Value> weights = {call.Get("weight")};
  if (call.Has("bias")) weights.push_back(call.Get("bias"));
  return call.Get("input").Apply(transposed ? "ConvTranspose" : "Conv", weights, attributes);
}

// Returns an argument with a value for each channel, shaped to be broadcast over the input.
Value ByChannel(const Operation& call, std::string_view name) {
  nn::Extents shape(call.RankOf("input") - 1, {1});
  shape[0] = call.ShapeOf("input")[1];
  return call.Get(name).Reshape(shape);
}

Value ScaleChannels(Value x, const Operation& call) {
  if (call.Has("weight")) x = x * ByChannel(call, "weight");
  return call.Has("bias") ? x + ByChannel(call, "bias") : x;
}

Value BatchNorm(const Operation& call) {
  const Value deviation = (ByChannel(call, "running_var") + call.Real("eps", 0)).Apply("Sqrt");
  return ScaleChannels((call.Get("input") - ByChannel(call, "running_mean")) / deviation, call);
}

Value GroupNorm(const Operation& call) {
  const nn::Extents& shape = call.ShapeOf("input");
  int64_t elements = 1;
  for (size_t i = 1; i < shape.size(); ++i) elements *= shape[i].constant;
  const int64_t groups = call.Int("num_groups");
  const Value x = call.Get("input").Reshape({shape[0], {groups}, {elements / groups}});
  const Value centred = x - x.Reduce("ReduceMean", {2});
  const Value variance = (centred * centred).Reduce("ReduceMean", {2});
  return ScaleChannels((centred / (variance + call.Real("eps", 0)).Apply("Sqrt")).Reshape(shape),
                       call);
}

Value LayerNorm(const Operation& call) {
  const Value x = call.Get("input");
  const Integers shape = call.Ints("normalized_shape");
  std::vector<Value> weights = {call.Has("weight")
                                    ? call.Get("weight")
                                    : call.builder().Constant(torch::ones(shape, x.type))};
  if (call.Has("bias")) weights.push_back(call.Get("bias"));
  return x.Apply("LayerNormalization", weights,
                 {{"axis", -std::ssize(shape)}, {"epsilon", call.Real("eps", 0)}});
}

Integers Strides(const Operation& call, int64_t axes) {
  const bool is_given = call.Has("stride") && !call.Ints("stride").empty();
  return call.IntsFor(is_given ? "stride" : "kernel_size", axes);
}

// The result's shape tells how far the last window reaches, whichever way it was rounded.
Translation MaxPool(int64_t axes) {
  return [axes](const Operation& call) {
    const Integers kernel = call.IntsFor("kernel_size", axes);
    const Integers strides = Strides(call, axes);
    const Integers dilations = call.IntsFor("dilation", axes);
    Integers pads = call.IntsFor("padding", axes);
    nn::Extents shape = call.ShapeOf();
    if (std::ssize(shape) == axes + 1) shape.insert(shape.begin() + 1, {1});
    for (int64_t i = 0; i < axes; ++i) {
      const int64_t windows = call.shape().end()[i - axes].constant;
      const int64_t reach = (windows - 1) * strides[i] + dilations[i] * (kernel[i] - 1) + 1;
      pads.push_back(std::max<int64_t>(0, reach - pads[i] - shape[i + 2].constant));
    }
    const Attributes attributes = {
        {"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}};
    return call.Get("self", Type::Float)
        .Reshape(shape)
        .Apply("MaxPool", {}, attributes)
        .Reshape(call.shape());
  };
}

// Applies an operator to images of one row, [1, count, 1, length], as the call does along the
// height (axis 0) or the width (axis 1). The result must have `length`.
using Resample =
    std::function<Tensor(const Operation& call, int axis, const Tensor& rows, int64_t length)>;

// Averaging and interpolation are a matrix for each axis. Taking those from LibTorch's own operator
// keeps its conventions at the edges, on which ONNX's operators differ.
Translation Separable(const Resample& resample) {
  return [resample](const Operation& call) {
    const Value x = call.Get("self", Type::Float);
    const auto matrix = [&](int axis) {
      const int64_t from = call.ShapeOf().end()[axis - 2].constant;
      const int64_t to = call.shape().end()[axis - 2].constant;
      return resample(call, axis, torch::eye(from).view({1, from, 1, from}), to)
          .reshape({from, to});
    };
    Builder& builder = call.builder();
    Value y = builder.Constant(matrix(0).t())
                  .Apply("MatMul", {x.Apply("MatMul", {builder.Constant(matrix(1))})});
    if (call.type() != Type::Byte) return y;
    return y.Apply("Round").Apply("Clip", {y.Number(0), y.Number(255)});
  };
}

Tensor AverageWindows(const Operation& call, int axis, const Tensor& rows, int64_t /*length*/) {
  std::optional<int64_t> divisor;
  if (call.Has("divisor_override")) divisor = axis == 0 ? call.Int("divisor_override") : 1;
  return torch::avg_pool2d(rows, {1, call.IntsFor("kernel_size", 2)[axis]},
                           {1, Strides(call, 2)[axis]}, {0, call.IntsFor("padding", 2)[axis]},
                           call.Flag("ceil_mode"), call.Flag("count_include_pad"), divisor);
}

std::optional<double> ScaleOf(const Operation& call, int axis) {
  const char* name = axis == 0 ? "scales_h" : "scales_w";
  return call.Has(name) ? std::optional(call.Real(name, 1)) : std::nullopt;
}

using Interpolate = Tensor (*)(const Tensor&, torch::IntArrayRef, bool, std::optional<double>,
                               std::optional<double>);

Translation Interpolation(Interpolate interpolate) {
  return Separable([=](const Operation& call, int axis, const Tensor& rows, int64_t length) {
    return interpolate(rows, {1, length}, call.Flag("align_corners"), std::nullopt,
                       ScaleOf(call, axis));
  });
}

}  // namespace

Translations LayerTranslations() {
  using Call = const Operation&;
  return {
      {"matmul", Product("other")},
      {"mm", Product("mat2")},
      {"bmm", Product("mat2")},
      {"linear", Linear},
      {"addmm", AddProduct},
      {"convolution", Convolve},
      {"batch_norm", BatchNorm},
      {"group_norm", GroupNorm},
      {"layer_norm", LayerNorm},
      {"max_pool1d", MaxPool(1)},
      {"max_pool2d", MaxPool(2)},
      {"max_pool3d", MaxPool(3)},
      {"avg_pool2d", Separable(AverageWindows)},
      {"adaptive_avg_pool2d", Separable([](Call, int, const Tensor& rows, int64_t length) {
         return torch::adaptive_avg_pool2d(rows, {1, length});
       })},
      {"upsample_nearest2d", Separable([](Call call, int axis, const Tensor& rows, int64_t length) {
         return torch::upsample_nearest2d(rows, {1, length}, std::nullopt, ScaleOf(call, axis));
       })},
      {"upsample_bilinear2d", Interpolation(at::upsample_bilinear2d)},
      {"upsample_bicubic2d", Interpolation(at::upsample_bicubic2d)},
      {"_upsample_bicubic2d_aa", Interpolation(at::_upsample_bicubic2d_aa)},
      {"_upsample_bilinear2d_aa", Interpolation(at::_upsample_bilinear2d_aa)},
  };
}

}  // namespace dreamweir::onnx
