#include "common/formats/encoder_graph.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/array_proto.h"

namespace dreamweir {
namespace {

// clang-format off
constexpr std::string_view kOperators[] = {
    // On each element of one tensor
    "abs", "acos", "asin", "atan", "ceil", "cos", "cosh", "elu", "erf", "exp", "expm1", "floor",
    "gelu", "hardtanh", "isinf", "isnan", "leaky_relu", "log", "log10", "log1p", "log2", "neg",
    "reciprocal", "relu", "round", "rsqrt", "sigmoid", "sign", "silu", "sin", "sinh", "softplus",
    "sqrt", "tan", "tanh", "trunc", "logical_not", "bitwise_not",
    // On the elements of several
    "add.Scalar", "add.Tensor", "sub.Scalar", "sub.Tensor", "mul.Scalar", "mul.Tensor",
    "div.Scalar", "div.Scalar_mode", "div.Tensor", "div.Tensor_mode", "remainder.Scalar",
    "remainder.Tensor", "pow.Scalar", "pow.Tensor_Scalar", "pow.Tensor_Tensor", "atan2",
    "fmod.Scalar", "fmod.Tensor", "maximum",
    "minimum", "clamp", "clamp.Tensor", "where.self", "masked_fill.Scalar", "eq.Scalar",
    "eq.Tensor", "ne.Scalar", "ne.Tensor", "lt.Scalar", "lt.Tensor", "le.Scalar", "le.Tensor",
    "gt.Scalar", "gt.Tensor", "ge.Scalar", "ge.Tensor", "logical_and", "logical_or", "logical_xor",
    "bitwise_and.Scalar", "bitwise_and.Tensor", "bitwise_or.Tensor", "bitwise_xor.Tensor",
    // Along axes
    "sum.dim_IntList", "mean", "mean.dim", "prod.dim_int", "var.correction", "std.correction",
    "linalg_vector_norm", "amax", "amin", "max", "max.dim", "min", "min.dim", "argmax", "argmin",
    "any", "any.dim", "any.dims", "cumsum", "_softmax", "_log_softmax", "sort.stable",
    // Shapes, types and indices
    "reshape", "permute", "expand", "repeat", "flip", "cat", "split_with_sizes", "slice.Tensor",
    "select.int", "slice_scatter", "constant_pad_nd", "_to_copy", "detach", "index.Tensor",
    "index_select", "index_add", "gather", "scatter.src", "scatter.value", "scatter_add",
    // New tensors
    "arange.start_step", "full", "full_like", "scalar_tensor",
    // Layers
    "linear", "matmul", "mm", "bmm", "addmm", "convolution", "embedding",
    "scaled_dot_product_attention", "batch_norm", "group_norm", "layer_norm", "max_pool1d",
    "max_pool2d", "max_pool3d", "avg_pool2d", "adaptive_avg_pool2d", "upsample_nearest2d.vec",
    "upsample_bilinear2d.vec", "upsample_bicubic2d.vec", "_upsample_bilinear2d_aa.vec", "_upsample_bicubic2d_aa.vec",
};
// clang-format on

constexpr int kMostResults = 1 << 16;
constexpr int kMostElements = 1 << 30;

// Returns whether the argument would make the call random, or let it write to a weight.
bool IsTrainingMode(const std::string& name, const v1::AtenArgument& argument) {
  if (name == "training") return !argument.has_flag() || argument.flag();
  return name == "dropout_p" && (!argument.has_real() || argument.real() != 0);
}

absl::Status CheckCall(const v1::AtenCall& call, int64_t values) {
  const std::string name = absl::CHexEscape(Abridge(call.name(), 100));
  if (std::ranges::count(kOperators, call.name()) == 0)
    return InvalidArgument("it calls ", name, ", which is not among the allowed operators");
  if (call.results() < 1 || call.results() > kMostResults)
    return InvalidArgument(name, " has ", call.results(), " results");
  for (const auto& [key, argument] : call.arguments()) {
    if (IsTrainingMode(key, argument)) return InvalidArgument("it calls ", name, " with ", key);
    const auto is_unknown = [&](int value) { return value < -1 || value >= values; };
    if ((argument.has_value() && (argument.value() < 0 || is_unknown(argument.value()))) ||
        std::ranges::any_of(argument.values().items(), is_unknown))
      return InvalidArgument(name, " reads a value that has not been computed");
  }
  return absl::OkStatus();
}

}  // namespace

std::span<const std::string_view> EncoderOperators() { return kOperators; }

absl::Status CheckEncoderGraph(const v1::EncoderGraph& graph) {
  int64_t values = graph.inputs_size() + graph.weights_size();
  for (const v1::AtenCall& call : graph.calls()) {
    DW_RETURN_IF_ERROR(CheckCall(call, values));
    values += call.results();
  }
  const auto is_known = [&](int value) { return value >= 0 && value < values; };
  if (graph.inputs().empty() || graph.feature_count() < 1 || !is_known(graph.features()))
    return InvalidArgument("it computes no features");
  for (const auto& [name, value] : graph.losses()) {
    if (!is_known(value)) return InvalidArgument("it does not compute one of its losses");
  }
  for (const v1::EncoderInput& input : graph.inputs())
    DW_RETURN_IF_ERROR(TypeOf(input.example(), std::ssize(input.example().data())).status());
  double elements = 0;
  for (const v1::EncoderWeight& weight : graph.weights()) {
    const v1::Array& type = weight.type();
    double own = 1;
    for (const int64_t length : type.shape())
      own *= static_cast<double>(length < 0 ? kMostElements + 1 : length);
    elements += own;
    if (!v1::DataType_IsValid(type.data_type()) || type.data_type() == v1::DATA_TYPE_UNSPECIFIED ||
        (weight.trainable() && type.data_type() != v1::DATA_TYPE_FLOAT32) ||
        elements > kMostElements)
      return InvalidArgument("its weights have types or sizes that they cannot have");
  }
  return absl::OkStatus();
}

}  // namespace dreamweir
