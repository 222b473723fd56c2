// A hidden layer's bias, RMS norm and SiLU, in one pass over each row.
#pragma once

#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn::fused {

// Writes the activations to `out`, which may be the same memory as `projected`.
void NormSilu(const Layer& layer, Matrix projected, Matrix out);

void AddBias(const Layer& layer, Matrix projected);

Tensor SumRows(Matrix rows);

// Computes the backward pass of NormSilu(), and accumulates the gradients of the bias and the scale
// over its calls.
class NormSiluBackward {
 public:
  explicit NormSiluBackward(const Layer& layer);

  // Writes `projected_gradient`, which may be the same memory as `out_gradient`.
  void operator()(Matrix projected, Matrix out_gradient, Matrix projected_gradient) const;

  Tensor BiasGradient() const { return SumRows(AsMatrix(bias_sums_)); }
  Tensor ScaleGradient() const { return SumRows(AsMatrix(scale_sums_)); }

 private:
  Layer layer_;
  Tensor bias_sums_, scale_sums_;  // Each thread adds to its own row.
};

}  // namespace dreamweir::nn::fused
