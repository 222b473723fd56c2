#include "common/nn/fused/gru.h"

#include "common/nn/fused/arithmetic.h"

namespace dreamweir::nn::fused {
namespace {

struct Gates {
  DW_INLINE Gates(const float* x, const float* bias, int64_t width, int64_t i)
      : reset(Sigmoid(x[i] + bias[i])),
        input(x[width + i] + bias[width + i]),
        candidate(Tanh(reset * input)),
        update(Sigmoid(x[2 * width + i] + bias[2 * width + i] - 1.0f)) {}

  float reset, input, candidate, update;
};

}  // namespace

void GruUpdate(Matrix gates, const float* bias, Matrix previous, Matrix next) {
  const int64_t width = next.columns;
  ForRows(next.rows, 3 * width, [=](int64_t row) DW_INLINE {
    const float* x = gates[row];
    const float* before = previous[row];
    float* after = next[row];
    DW_VECTORIZE
    for (int64_t i = 0; i < width; ++i) {
      const Gates gate(x, bias, width, i);
      after[i] = before[i] + gate.update * (gate.candidate - before[i]);
    }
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
    DW_VECTORIZE
    for (int64_t i = 0; i < width; ++i) {
      const Gates gate(x, bias, width, i);
      const float admitted = state[i] * gate.update;
      const float input = admitted * (1.0f - gate.candidate * gate.candidate) * gate.reset;
      out[i] = input * gate.input * (1.0f - gate.reset);
      out[width + i] = input;
      out[2 * width + i] = admitted * (1.0f - gate.update) * (gate.candidate - before[i]);
      state[i] -= admitted;
    }
  });
}

}  // namespace dreamweir::nn::fused
