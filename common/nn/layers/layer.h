// Dense and block-diagonal layers. Inputs may have any number of leading axes.
#pragma once

#include <cstdint>
#include <vector>

#include "common/nn/core/parameters.h"

namespace dreamweir::nn {

// Computes x W + bias. A hidden layer then applies its scope's activation. An RMS norm comes after
// the bias, and a layer norm before it.
//
// With `bfloat16`, the product and a hidden layer's result are bfloat16. The norm's arithmetic and
// a linear layer's result stay float32, and so do all logits and losses. The CPU's fused kernels
// round only the product's operands.
struct Layer {
  static Layer Linear(const Scope& scope, int64_t in, int64_t out, double gain = 1,
                      int64_t blocks = 1);
  static Layer Hidden(const Scope& scope, int64_t in, int64_t out, double eps, int64_t blocks = 1);
  // Creates a layer with only a bias and the activation, including its norm, to follow an operation
  // such as a convolution.
  static Layer Norm(const Scope& scope, int64_t size, double eps);

  // Applies the layer to `x` concatenated with `more`. If `more` is uint8, [..., variables], it
  // holds class indices that stand for their one-hot vectors.
  Tensor operator()(const Tensor& x, const Tensor& more = {}) const;

  // These are the two halves of operator(): Project() computes x W, and Activate() does the rest.
  Tensor Project(const Tensor& x) const;
  Tensor Activate(const Tensor& projected) const;
  // Returns `x` in the dtype of the product's operands.
  Tensor Rounded(const Tensor& x) const { return bfloat16 ? x.to(torch::kBFloat16) : x; }

  // The weight is [in / blocks, out]. The g-th slice of the input is multiplied by the g-th group
  // of columns.
  Tensor weight;
  Tensor bias;   // Only a hidden layer must have one.
  Tensor scale;  // The norm's scale is undefined if there is no norm.
  int64_t blocks = 1;
  double eps = 0;
  bool bfloat16 = false;
  // Without `scale`, kRmsNormSilu means no activation.
  Activation activation = Activation::kRmsNormSilu;
  std::function<Tensor(const Tensor&)> product;  // If set, Project() calls this instead.
};

// Applies layers in sequence. The `more` argument of operator() goes to the first layer only.
struct Mlp {
  // Creates `count` hidden layers.
  static Mlp Hidden(const Scope& scope, int64_t in, int64_t width, int count, double eps);
  // Creates a hidden layer for each of `widths`.
  static Mlp Hidden(const Scope& scope, int64_t in, const std::vector<int64_t>& widths, double eps);
  // Creates `count` hidden layers followed by a linear layer.
  static Mlp WithOutput(const Scope& scope, int64_t in, int64_t width, int count, double eps,
                        int64_t out, double gain = 1);

  Tensor operator()(Tensor x, Tensor more = {}) const;

  std::vector<Layer> layers;
};

}  // namespace dreamweir::nn
