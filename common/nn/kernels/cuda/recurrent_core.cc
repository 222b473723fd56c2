#include "common/nn/kernels/cuda/recurrent_core.h"

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cuda/launch.h"
#include "common/nn/kernels/cuda/products.h"

namespace dreamweir::nn::gpu {
namespace {

// Holds what the forward pass leaves for the backward one. Tensors are [T, B, ...].
struct CellTape {
  CellRows At(int64_t t) const {
    const int64_t size = weight.inputs();
    return {RowsOf(products[t]),
            RowsOf(projected[t]),
            RowsOf(t == 0 ? initial : states[t - 1]),
            KeepAt(keep, t),
            size,
            size};
  }

  void Run(int64_t t, const AnyKernel& kernel) const {
    Launch(keep.device(), keep.size(1) * At(t).items_per_row(), 1, kernel);
  }

  void Forward() const {
    previous[0].copy_(
        initial.narrow(1, 0, weight.inputs()).masked_fill(keep[0].unsqueeze(1) == 0, 0));
    for (int64_t t = 0; t < keep.size(0); ++t) {
      weight.Multiply(previous[t], products[t]);
      const Carry carry = CarryTo(previous, keep, t + 1);
      if (cell == Cell::kLstm) {
        Run(t, LstmForward{At(t), RowsOf(states[t]), carry});
      } else {
        Run(t, GruForward{.in = At(t), .out = RowsOf(states[t]), .carry = carry});
      }
    }
  }

  // Returns the gradients of `projected` and of the weight.
  fused::TensorList Backward(const Tensor& incoming) const {
    const Tensor of_gates = torch::empty_like(products);
    const Tensor direct = initial.new_empty({keep.size(1), weight.inputs()});
    const Tensor through_product = torch::empty_like(previous[0]);
    for (int64_t t = keep.size(0) - 1; t >= 0; --t) {
      const StepGradient sum = GradientAt(t, keep, incoming, {}, direct, through_product);
      if (cell == Cell::kLstm) {
        Run(t, LstmBackward{At(t), sum, RowsOf(of_gates[t]), RowsOf(direct)});
      } else {
        Run(t, GruBackward{At(t), sum, RowsOf(of_gates[t]), RowsOf(direct)});
      }
      if (t > 0) weight.MultiplyBack(of_gates[t], through_product);
    }
    return {of_gates, weight.Gradient(previous.flatten(0, 1), of_gates.flatten(0, 1))};
  }

  Cell cell;
  Weight weight;
  Tensor projected, keep, initial;
  Tensor previous = torch::empty({keep.size(0), keep.size(1), weight.inputs()}, weight.options());
  Tensor products = torch::empty(projected.sizes(), weight.options());
  Tensor states = initial.new_empty({keep.size(0), keep.size(1), initial.size(1)});
};

}  // namespace

Tensor ScanRecurrentCore(Cell cell, const Tensor& projected, const Layer& recurrent,
                         const Tensor& is_first, const Tensor& state) {
  const CellTape tape{cell, Weight(recurrent), projected.detach().contiguous(),
                      (is_first == 0).to(torch::kFloat32).contiguous(),
                      state.detach().contiguous()};
  tape.Forward();
  return fused::Record(
      {projected, recurrent.weight}, {tape.states},
      [tape](const fused::TensorList& incoming) { return tape.Backward(incoming[0]); })[0];
}

}  // namespace dreamweir::nn::gpu
