// A hidden layer's bias, RMS norm and SiLU, in one pass over each row.
#pragma once

#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn::fused {

// `out` may be `projected`.
void NormSilu(const Layer& layer, Matrix projected, Matrix out);

void AddBias(const Layer& layer, Matrix projected);

Tensor SumRows(Matrix rows);

// The backward pass of NormSilu. Sums the gradients of the bias and the scale over its calls.
class NormSiluBackward {
 public:
  explicit NormSiluBackward(const Layer& layer);

  // `projected_gradient` may be `out_gradient`.
  void operator()(Matrix projected, Matrix out_gradient, Matrix projected_gradient) const;

  Tensor BiasGradient() const { return SumRows(AsMatrix(bias_sums_)); }
  Tensor ScaleGradient() const { return SumRows(AsMatrix(scale_sums_)); }

 private:
  Layer layer_;
  Tensor bias_sums_, scale_sums_;  // A row for each thread.
};

}  // namespace dreamweir::nn::fused
