// A layer inside a recurrent loop, with a hand-written backward pass.
#pragma once

#include <optional>

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/norm.h"
#include "common/nn/kernels/cpu/product.h"

namespace dreamweir::nn::fused {

// Owns matrices that have a row for each sequence at each step.
class Tape {
 public:
  explicit Tape(int64_t rows) : rows_(rows) {}

  Matrix Make(int64_t columns) { return Keep(torch::empty({rows_, columns})); }
  Matrix Keep(const Tensor& tensor) { return AsMatrix(tensors_.emplace_back(tensor.contiguous())); }

 private:
  int64_t rows_;
  TensorList tensors_;
};

// Selects one time step's rows from a Tape's matrices: `count` of the `batch` sequences, starting
// at `first`.
struct Step {
  Matrix operator()(Matrix all) const { return all.Rows(row(), count); }
  int64_t row() const { return index * batch + first; }
  Step At(int64_t other) const { return {other, batch, first, count}; }

  int64_t index;
  int64_t batch;
  int64_t first = 0;
  int64_t count = batch;
};

// Runs one layer at each step of a loop. In the backward pass, a step computes only the gradient of
// its input. The parameters' gradients wait until all steps are done, and are then one large
// product.
//
// Forward() does not add a linear layer's bias: the code that reads `projected` must add it.
struct Stage {
  // With Write::kAdd, the product is added to what `projected` holds.
  void Forward(Step step, Write write = Write::kAssign) const {
    BlockProduct(step(input), AsMatrix(layer.weight), layer.blocks, step(projected), write,
                 precision());
    if (layer.scale.defined()) NormSilu(layer, step(projected), step(output));
  }

  void PrepareBackward(Tape& tape, Matrix gradient_of_projected) {
    transposed = tape.Keep(TransposeBlocks(AsMatrix(layer.weight), layer.blocks));
    projected_gradient = gradient_of_projected;
    if (layer.scale.defined()) norm_backward.emplace(layer);
  }
  void PrepareBackward(Tape& tape) { PrepareBackward(tape, tape.Make(projected.columns)); }

  // Computes `projected_gradient` from the gradient of a hidden layer's output.
  void BackwardThroughNorm(Step step, Matrix output_gradient) const {
    (*norm_backward)(step(projected), output_gradient, step(projected_gradient));
  }

  // Computes the gradient of the layer's input from `projected_gradient`.
  void BackwardThroughProduct(Step step, Matrix input_gradient,
                              Write write = Write::kAssign) const {
    BlockProduct(step(projected_gradient), transposed, layer.blocks, input_gradient, write,
                 precision());
  }

  void AppendParameters(TensorList& list) const {
    list.insert(list.end(), {layer.weight, layer.bias, layer.scale});
  }

  // Appends the parameters' gradients in the order of AppendParameters().
  void AppendGradients(TensorList& list) const {
    WeightGradient(input, projected_gradient, layer.blocks,
                   AsMatrix(list.emplace_back(torch::empty_like(layer.weight))), precision());
    list.push_back(norm_backward ? norm_backward->BiasGradient()
                                 : AsTensor(projected_gradient).sum(0));
    list.push_back(norm_backward ? norm_backward->ScaleGradient() : Tensor());
  }

  Precision precision() const { return PrecisionOf(layer.bfloat16); }

  Layer layer;
  Matrix input, projected, output;
  Matrix transposed, projected_gradient;
  std::optional<NormSiluBackward> norm_backward;
};

}  // namespace dreamweir::nn::fused
