#include "common/nn/kernels/cpu/recurrent_core.h"

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/gru.h"
#include "common/nn/kernels/cpu/product.h"
#include "common/nn/kernels/dispatch.h"
#include "common/nn/kernels/elements.h"

namespace dreamweir::nn::fused {
namespace {

// Returns unit `i` of an LSTM of `size` units, from a row of gates and of the state before.
DW_INLINE inline LstmUnit UnitOf(const float* gates, const float* before, int64_t size, int64_t i) {
  return {gates[i], gates[size + i], gates[2 * size + i], gates[3 * size + i], before[size + i]};
}

void LstmUpdate(Matrix gates, Matrix previous, Matrix next) {
  const int64_t size = gates.columns / 4;
  ForRows(gates.rows, gates.columns, [=](int64_t row) DW_INLINE {
    const float* x = gates[row];
    const float* before = previous[row];
    float* after = next[row];
    ForLanes(0, size, [&](int64_t i) DW_INLINE {
      const LstmUnit unit = UnitOf(x, before, size, i);
      after[i] = unit.Output();
      after[size + i] = unit.cell;
    });
  });
}

// Like GruUpdateBackward.
void LstmUpdateBackward(Matrix gates, Matrix previous, Matrix state_gradient,
                        Matrix gates_gradient) {
  const int64_t size = gates.columns / 4;
  ForRows(gates.rows, gates.columns, [=](int64_t row) DW_INLINE {
    const float* x = gates[row];
    const float* before = previous[row];
    float* state = state_gradient[row];
    float* out = gates_gradient[row];
    ForLanes(0, size, [&](int64_t i) DW_INLINE {
      const LstmUnit::Gradients gradients =
          UnitOf(x, before, size, i).Backward(before[size + i], state[i], state[size + i]);
      out[i] = gradients.input;
      out[size + i] = gradients.keep;
      out[2 * size + i] = gradients.candidate;
      out[3 * size + i] = gradients.output;
      state[i] = 0;
      state[size + i] = gradients.before;
    });
  });
}

// What the forward pass leaves for the backward one.
struct Tape {
  // Step t of [T, B, ...].
  static Matrix At(const Tensor& steps, int64_t t) {
    return AsMatrix(steps).Rows(t * steps.size(1), steps.size(1));
  }

  void Forget(int64_t t, Matrix state) const {
    const uint8_t* first = is_first.const_data_ptr<uint8_t>() + t * state.rows;
    for (int64_t row = 0; row < state.rows; ++row) {
      if (first[row] != 0) std::fill_n(state[row], state.columns, 0.0f);
    }
  }

  Tensor Forward(const Tensor& initial) const {
    Tensor states = torch::empty_like(before);
    for (int64_t t = 0; t < gates.size(0); ++t) {
      const Matrix previous = At(before, t);
      const Matrix source = t == 0 ? AsMatrix(initial) : At(states, t - 1);
      std::copy_n(source.data, source.rows * source.columns, previous.data);
      Forget(t, previous);
      Product(previous.Columns(0, weight.size(0)), AsMatrix(weight), At(gates, t), Write::kAdd,
              precision);
      cell == Cell::kLstm ? LstmUpdate(At(gates, t), previous, At(states, t))
                          : GruUpdate(At(gates, t), no_bias.data(), previous, At(states, t));
    }
    return states;
  }

  // The gradients of (projected, weight).
  TensorList Backward(const Tensor& incoming) const {
    const int64_t size = weight.size(0);
    const Tensor transposed = TransposeBlocks(AsMatrix(weight), 1);
    const Tensor gates_gradient = torch::empty_like(gates);
    const Tensor carried = torch::zeros(before.sizes().slice(1));
    const Matrix state = AsMatrix(carried);
    for (int64_t t = gates.size(0) - 1; t >= 0; --t) {
      std::transform(state.data, state.data + carried.numel(), At(incoming, t).data, state.data,
                     std::plus());
      const Matrix out = At(gates_gradient, t);
      cell == Cell::kLstm
          ? LstmUpdateBackward(At(gates, t), At(before, t), state, out)
          : GruUpdateBackward(At(gates, t), no_bias.data(), At(before, t), state, out);
      Product(out, AsMatrix(transposed), state.Columns(0, size), Write::kAdd, precision);
      Forget(t, state);
    }
    const Tensor weight_gradient = torch::empty_like(weight);
    WeightGradient(AsMatrix(before).Columns(0, size), AsMatrix(gates_gradient), 1,
                   AsMatrix(weight_gradient), precision);
    return {gates_gradient, weight_gradient};
  }

  Cell cell;
  Precision precision;
  Tensor weight, is_first;
  Tensor gates;   // Before their nonlinearities.
  Tensor before;  // The state that each step starts from.
  std::vector<float> no_bias = std::vector<float>(weight.size(1));
};

}  // namespace

Tensor ScanRecurrentCore(Cell cell, const Tensor& projected, const Layer& recurrent,
                         const Tensor& is_first, const Tensor& state) {
  const Tensor& weight = recurrent.weight;
  const Tape tape{cell,
                  PrecisionOf(recurrent.bfloat16),
                  weight.detach(),
                  is_first.contiguous(),
                  projected.detach().clone(torch::MemoryFormat::Contiguous),
                  torch::empty({projected.size(0), projected.size(1), state.size(1)})};
  return Record({projected, weight}, {tape.Forward(state.contiguous())},
                [tape](const TensorList& incoming) { return tape.Backward(incoming[0]); })[0];
}

}  // namespace dreamweir::nn::fused
