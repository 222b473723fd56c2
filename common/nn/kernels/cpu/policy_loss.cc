#include "common/nn/kernels/cpu/policy_loss.h"

#include <algorithm>
#include <cmath>

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/matrix.h"

namespace dreamweir::nn::fused {

Tensor LogProbability(const Tensor& logits, const Tensor& one_hot) {
  const Tensor input = logits.contiguous();
  const Tensor action = one_hot.contiguous();
  const Tensor out = torch::empty(input.sizes().slice(0, input.dim() - 1));
  const Tensor slopes = torch::empty(input.sizes());
  const Matrix x = AsMatrix(input);
  const Matrix chosen = AsMatrix(action);
  const Matrix slope = AsMatrix(slopes);
  float* result = out.data_ptr<float>();
  for (int64_t row = 0; row < x.rows; ++row) {
    const float largest = *std::max_element(x[row], x[row] + x.columns);
    float total = 0;
    float own = 0;
    for (int64_t i = 0; i < x.columns; ++i) {
      total += slope[row][i] = std::exp(x[row][i] - largest);
      own += chosen[row][i] * (x[row][i] - largest);
    }
    for (int64_t i = 0; i < x.columns; ++i) slope[row][i] = chosen[row][i] - slope[row][i] / total;
    result[row] = own - std::log(total);
  }
  return Record({input}, {out}, [slopes, slope](const TensorList& incoming) {
    const float* factors = incoming[0].const_data_ptr<float>();
    for (int64_t row = 0; row < slope.rows; ++row) {
      for (int64_t i = 0; i < slope.columns; ++i) slope[row][i] *= factors[row];
    }
    return TensorList{slopes};
  })[0];
}

Tensor ClippedLoss(const Tensor& log_ratios, const Tensor& advantages, float clip) {
  const Tensor input = log_ratios.contiguous();
  const Tensor weights = advantages.contiguous();
  const Tensor out = torch::empty(input.sizes());
  const Tensor slopes = torch::empty(input.sizes());
  const float* x = input.const_data_ptr<float>();
  const float* advantage = weights.const_data_ptr<float>();
  float* loss = out.data_ptr<float>();
  float* slope = slopes.data_ptr<float>();
  for (int64_t i = 0, count = input.numel(); i < count; ++i) {
    const Surrogate step(x[i], advantage[i], clip);
    loss[i] = step.loss;
    slope[i] = step.slope;
  }
  return Record({input}, {out}, [slopes](const TensorList& incoming) {
    return TensorList{slopes * incoming[0]};
  })[0];
}

}  // namespace dreamweir::nn::fused
