#include "common/nn/kernels/cpu/layer.h"

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/norm.h"
#include "common/nn/kernels/cpu/one_hot.h"
#include "common/nn/kernels/cpu/product.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

// A layer's operands. The weight's first rows meet `x`, the others the classes.
struct Operands {
  Operands(const Layer& layer, const Tensor& input, const Tensor& input_classes)
      : x(AsMatrix(input)),
        weight(AsMatrix(layer.weight)),
        dense_rows(x.columns / layer.blocks),
        classes(input_classes.defined() ? input_classes.data_ptr<uint8_t>() : nullptr),
        variables(input_classes.defined() ? input_classes.size(-1) : 0) {
    TORCH_CHECK(classes != nullptr || dense_rows == weight.rows, "a layer of ",
                weight.rows * layer.blocks, " inputs was given ", x.columns);
  }

  Matrix Dense(Matrix all) const { return all.Rows(0, dense_rows); }
  Matrix Sparse(Matrix all) const { return all.Rows(dense_rows, all.rows - dense_rows); }

  Matrix x;
  Matrix weight;
  int64_t dense_rows;
  const uint8_t* classes;
  int64_t variables;
};

void Forward(const Layer& layer, const Operands& in, Matrix projected, Matrix out) {
  // A band of rows is finished while it is still in the cache.
  const int64_t band = kBandRows * at::get_num_threads();
  for (int64_t first = 0; first < in.x.rows; first += band) {
    const int64_t count = std::min(band, in.x.rows - first);
    const Matrix rows = projected.Rows(first, count);
    BlockProduct(in.x.Rows(first, count), in.Dense(in.weight), layer.blocks, rows, Write::kAssign,
                 PrecisionOf(layer.bfloat16));
    if (in.classes != nullptr) {
      OneHotProduct(in.classes + first * in.variables, in.variables, in.Sparse(in.weight), rows,
                    Write::kAdd);
    }
    if (layer.scale.defined()) {
      NormSilu(layer, rows, out.Rows(first, count));
    } else if (layer.bias.defined()) {
      AddBias(layer, rows);
    }
  }
}

// The gradients of (projected, bias, scale).
TensorList ActivationGradients(const Layer& layer, const Tensor& projected,
                               const Tensor& incoming) {
  if (!layer.scale.defined()) {
    const bool trained = layer.bias.defined() && layer.bias.requires_grad();
    return {incoming, trained ? SumRows(AsMatrix(incoming)) : Tensor(), {}};
  }
  const NormSiluBackward backward(layer);
  const Tensor gradient = torch::empty_like(incoming);
  backward(AsMatrix(projected), AsMatrix(incoming), AsMatrix(gradient));
  return {gradient, backward.BiasGradient(), backward.ScaleGradient()};
}

// The gradients of (x, bias, scale, weight).
TensorList Gradients(const Layer& layer, const Tensor& x, const Tensor& classes,
                     const Tensor& projected, const Tensor& incoming) {
  const Operands in(layer, x, classes);
  TensorList gradients = ActivationGradients(layer, projected, incoming);
  const Tensor projected_gradient = std::exchange(gradients[0], {});
  const Matrix rows = AsMatrix(projected_gradient);
  const Precision precision = PrecisionOf(layer.bfloat16);
  if (layer.weight.requires_grad()) {
    const Matrix of_weight = AsMatrix(gradients.emplace_back(torch::empty_like(layer.weight)));
    WeightGradient(in.x, rows, layer.blocks, in.Dense(of_weight), precision);
    if (in.classes != nullptr)
      OneHotWeightGradient(in.classes, in.variables, rows, in.Sparse(of_weight));
  }
  if (x.requires_grad()) {
    gradients[0] = torch::empty_like(x);
    BlockProduct(rows, AsMatrix(TransposeBlocks(in.Dense(in.weight), layer.blocks)), layer.blocks,
                 AsMatrix(gradients[0]), Write::kAssign, precision);
  }
  return gradients;
}

}  // namespace

Tensor Apply(const Layer& layer, const Tensor& x, const Tensor& classes) {
  const Tensor input = x.contiguous();
  const Tensor input_classes = classes.defined() ? classes.contiguous() : classes;
  const TensorList inputs = {input, layer.bias, layer.scale, layer.weight};
  Shape shape = x.sizes().vec();
  shape.back() = layer.weight.size(1);
  const Tensor out = torch::empty(shape);
  const Tensor projected =
      layer.scale.defined() && NeedsGradient(inputs) ? torch::empty(shape) : out;
  Forward(layer, Operands(layer, input, input_classes), AsMatrix(projected), AsMatrix(out));
  return Record(inputs, {out}, [=](const TensorList& incoming) {
    return Gradients(layer, input, input_classes, projected, incoming[0]);
  })[0];
}

Tensor Activate(const Layer& layer, const Tensor& projected) {
  const Tensor input = projected.contiguous();
  const Tensor out = torch::empty(input.sizes());
  NormSilu(layer, AsMatrix(input), AsMatrix(out));
  return Record({input, layer.bias, layer.scale}, {out}, [=](const TensorList& incoming) {
    return ActivationGradients(layer, input, incoming[0]);
  })[0];
}

}  // namespace dreamweir::nn::fused
