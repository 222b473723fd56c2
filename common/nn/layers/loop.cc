#include "common/nn/layers/loop.h"

#include <memory>

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/product.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/cuda/products.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {
namespace {

using fused::Record;
using fused::TensorList;

// Holds the products of a weight that stays constant during the loop.
struct LoopProducts {
  torch::ScalarType type;  // The operands and the results have this dtype.
  std::function<Tensor(const Tensor& x)> project;
  std::function<Tensor(const Tensor& x, const Tensor& incoming)> weight_gradient;
};

LoopProducts ProductsOnGpu(Layer layer) {
  const gpu::Weight weight(layer);
  layer.weight = layer.Rounded(layer.weight.detach());
  return {
      layer.weight.scalar_type(), [layer](const Tensor& x) { return layer.Project(x); },
      [weight](const Tensor& x, const Tensor& incoming) { return weight.Gradient(x, incoming); }};
}

LoopProducts ProductsOnCpu(const Layer& layer) {
  using fused::AsMatrix;
  const Tensor weight = layer.weight.detach();
  const Tensor transposed = fused::TransposeBlocks(AsMatrix(weight), layer.blocks);
  const int64_t blocks = layer.blocks;
  const fused::Precision precision = fused::PrecisionOf(layer.bfloat16);
  const auto multiply = [=](const Tensor& a, const Tensor& b) {
    Tensor out = torch::empty({a.size(0), b.size(1)});
    BlockProduct(AsMatrix(a.contiguous()), AsMatrix(b), blocks, AsMatrix(out),
                 fused::Write::kAssign, precision);
    return out;
  };
  return {torch::kFloat32,
          [=](const Tensor& x) {
            return Record({x}, {multiply(x, weight)}, [=](const TensorList& incoming) {
              return TensorList{multiply(incoming[0], transposed)};
            })[0];
          },
          [=](const Tensor& x, const Tensor& incoming) {
            Tensor gradient = torch::empty_like(weight);
            WeightGradient(AsMatrix(x), AsMatrix(incoming), blocks, AsMatrix(gradient), precision);
            return gradient;
          }};
}

void DeferWeightGradient(Layer& layer, const LoopProducts& products, int64_t steps, int64_t batch) {
  const auto inputs = std::make_shared<TensorList>();
  // Never read: each step's product passes its gradient to a slice of this, which collects them.
  const Tensor collector = torch::empty({steps, batch, layer.weight.size(1)},
                                        torch::dtype(products.type).device(layer.weight.device()));
  const auto backward = [inputs, products](const TensorList& incoming) {
    return TensorList{products.weight_gradient(torch::cat(*inputs), incoming[0].flatten(0, 1))};
  };
  layer.product = [products, inputs,
                   slices =
                       Record({layer.weight}, {collector}, backward)[0].unbind()](const Tensor& x) {
    const Tensor& slice = slices.at(inputs->size());
    const Tensor rounded = x.to(products.type);
    inputs->push_back(rounded.detach());
    const Tensor product = products.project(rounded);
    return Record({product, slice}, {product}, [](const TensorList& incoming) {
      return TensorList{incoming[0], incoming[0]};
    })[0];
  };
}

void PrepareLayer(Layer& layer, int64_t steps, int64_t batch) {
  if (!layer.weight.defined()) return;
  if (gpu::Handles(layer.weight)) {
    DeferWeightGradient(layer, ProductsOnGpu(layer), steps, batch);
  } else if (fused::Handles(layer.weight, layer.bfloat16) && fused::NeedsGradient({layer.weight})) {
    DeferWeightGradient(layer, ProductsOnCpu(layer), steps, batch);
  }
}

}  // namespace

void PrepareForLoop(std::initializer_list<Layer*> layers, std::initializer_list<Mlp*> networks,
                    int64_t steps, int64_t batch) {
  for (Layer* layer : layers) PrepareLayer(*layer, steps, batch);
  for (Mlp* network : networks) {
    for (Layer& layer : network->layers) PrepareLayer(layer, steps, batch);
  }
}

}  // namespace dreamweir::nn
