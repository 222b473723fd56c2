// Dense and block-diagonal layers. Inputs may have any number of leading axes.
#pragma once

#include <cstdint>
#include <vector>

#include "common/nn/core/parameters.h"

namespace dreamweir::nn {

// x W + bias; a hidden layer then applies its scope's activation. A layer norm comes before the
// bias.
//
// With `bfloat16`, that is the type of the product and of a hidden layer's result. The norm's
// arithmetic and a linear layer's result, and so all logits and losses, stay float32.
struct Layer {
  static Layer Linear(const Scope& scope, int64_t in, int64_t out, double gain = 1,
                      int64_t blocks = 1);
  static Layer Hidden(const Scope& scope, int64_t in, int64_t out, double eps, int64_t blocks = 1);
  // Only a bias and the activation, to follow an operation that is no matrix product.
  static Layer Norm(const Scope& scope, int64_t size, double eps);

  // The input is x followed by `more`. If those are bytes, [..., variables], they are classes, and
  // stand for their one-hot vectors.
  Tensor operator()(const Tensor& x, const Tensor& more = {}) const;

  // The two halves of operator(): x W, and all that follows it.
  Tensor Project(const Tensor& x) const;
  Tensor Activate(const Tensor& projected) const;
  // An operand of the product.
  Tensor Rounded(const Tensor& x) const { return bfloat16 ? x.to(torch::kBFloat16) : x; }

  // [in / blocks, out]. The g-th slice of the input meets the g-th group of columns.
  Tensor weight;
  Tensor bias;   // May be undefined, unless the layer is hidden.
  Tensor scale;  // Of the norm, if it has one.
  int64_t blocks = 1;
  double eps = 0;
  bool bfloat16 = false;
  Activation activation = Activation::kRmsNormSilu;  // Which without a scale is none.
  std::function<Tensor(const Tensor&)> product;      // If set, takes the place of Project.
};

// Layers, one after the other.
struct Mlp {
  // `count` hidden layers.
  static Mlp Hidden(const Scope& scope, int64_t in, int64_t width, int count, double eps);
  // A hidden layer for each of `widths`.
  static Mlp Hidden(const Scope& scope, int64_t in, const std::vector<int64_t>& widths, double eps);
  // `count` hidden layers, and then a linear layer.
  static Mlp WithOutput(const Scope& scope, int64_t in, int64_t width, int count, double eps,
                        int64_t out, double gain = 1);

  Tensor operator()(Tensor x, Tensor more = {}) const;

  std::vector<Layer> layers;
};

}  // namespace dreamweir::nn
