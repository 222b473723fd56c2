#include "common/nn/kernels/cpu/gru.h"

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/norm.h"
#include "common/nn/kernels/dispatch.h"
#include "common/nn/kernels/elements.h"

namespace dreamweir::nn::fused {
namespace {

DW_INLINE inline Gates GatesOf(const float* x, const float* bias, int64_t width, int64_t i) {
  return {x[i] + bias[i], x[width + i] + bias[width + i], x[2 * width + i] + bias[2 * width + i]};
}

}  // namespace

void GruUpdate(Matrix gates, const float* bias, Matrix previous, Matrix next) {
  const int64_t width = next.columns;
  ForRows(next.rows, 3 * width, [=](int64_t row) DW_INLINE {
    const float* x = gates[row];
    const float* before = previous[row];
    float* after = next[row];
    ForSlowLanes(width, [&](int64_t i)
                            DW_INLINE { after[i] = GatesOf(x, bias, width, i).After(before[i]); });
  });
}

void GruUpdateBackward(Matrix gates, const float* bias, Matrix previous, Matrix state_gradient,
                       Matrix gates_gradient) {
  const int64_t width = previous.columns;
  ForRows(previous.rows, 3 * width, [=](int64_t row) DW_INLINE {
    const float* x = gates[row];
    const float* before = previous[row];
    float* state = state_gradient[row];
    float* out = gates_gradient[row];
    ForSlowLanes(width, [&](int64_t i) DW_INLINE {
      const Gates::Gradients gradients = GatesOf(x, bias, width, i).Backward(before[i], state[i]);
      out[i] = gradients.reset;
      out[width + i] = gradients.candidate;
      out[2 * width + i] = gradients.update;
      state[i] = gradients.before;
    });
  });
}

Tensor GruUpdate(const Tensor& gates, const Tensor& bias, const Tensor& previous) {
  const Tensor x = gates.contiguous();
  const Tensor before = previous.contiguous();
  const Tensor after = torch::empty(before.sizes());
  GruUpdate(AsMatrix(x), bias.data_ptr<float>(), AsMatrix(before), AsMatrix(after));
  return Record({x, bias, before}, {after}, [=](const TensorList& incoming) {
    const Tensor of_state = incoming[0].clone();
    const Tensor of_gates = torch::empty(x.sizes());
    GruUpdateBackward(AsMatrix(x), bias.data_ptr<float>(), AsMatrix(before), AsMatrix(of_state),
                      AsMatrix(of_gates));
    return TensorList{of_gates, bias.requires_grad() ? SumRows(AsMatrix(of_gates)) : Tensor(),
                      of_state};
  })[0];
}

}  // namespace dreamweir::nn::fused
