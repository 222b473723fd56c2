#include "common/nn/kernels/cpu/optimizers.h"

#include <cmath>
#include <numeric>

#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

constexpr int64_t kPiece = 4096;  // Elements that one call of a kernel takes.

int64_t Pieces(int64_t size) { return (size + kPiece - 1) / kPiece; }

// Calls update(gradient, value, mean_square, momentum), a DW_INLINE lambda, for each element.
template <typename Update>
void ForElements(const LaProp::Slot& slot, Update update) {
  float* value = slot.value.data_ptr<float>();
  float* gradient = slot.gradient.data_ptr<float>();
  float* mean_square = slot.mean_square.data_ptr<float>();
  float* momentum = slot.momentum.data_ptr<float>();
  const int64_t size = slot.value.numel();
  ForRows(Pieces(size), kPiece, [=](int64_t piece) DW_INLINE {
    const int64_t end = std::min(size, (piece + 1) * kPiece);
    ForLanes(piece * kPiece, end, [&](int64_t i) DW_INLINE {
      update(gradient[i], value[i], mean_square[i], momentum[i]);
    });
  });
}

}  // namespace

double Norm(const Tensor& tensor) {
  const float* x = tensor.data_ptr<float>();
  const int64_t size = tensor.numel();
  std::vector<float> sums(Pieces(size));
  ForRows(std::ssize(sums), kPiece, [=, out = sums.data()](int64_t piece) DW_INLINE {
    const int64_t end = std::min(size, (piece + 1) * kPiece);
    float squares = 0;
    ForLanes(piece * kPiece, end, [&](int64_t i) DW_INLINE { Accumulate(squares, x[i] * x[i]); });
    out[piece] = squares;
  });
  return std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
}

void StepAdam(AdamStep step, const LaProp::Slot& slot) {
  ForElements(slot, [step](float raw, float& value, float& mean_square, float& momentum) DW_INLINE {
    const float gradient = raw * step.clip;
    momentum += step.momentum_rate * (gradient - momentum);
    mean_square += step.square_rate * (gradient * gradient - mean_square);
    value -= step.size * momentum / (sqrtf(mean_square) * step.root_correction + step.eps);
  });
}

Tensor StepLaProp(const LaPropSettings& settings, const std::vector<LaProp::Slot>& slots,
                  const Tensor& steps) {
  std::vector<double> norms;
  norms.reserve(slots.size());
  for (const LaProp::Slot& slot : slots) norms.push_back(Norm(slot.gradient));
  const auto total = static_cast<float>(
      std::sqrt(std::inner_product(norms.begin(), norms.end(), norms.begin(), 0.0)));
  if (!std::isfinite(total)) return torch::scalar_tensor(total);

  const LaPropStep step(settings, static_cast<double>(++*steps.data_ptr<int64_t>()));
  for (size_t i = 0; i < slots.size(); ++i) {
    const float clip =
        settings.Clip(static_cast<float>(norms[i]), static_cast<float>(Norm(slots[i].value)));
    ForElements(slots[i],
                [=](float& gradient, float& value, float& mean_square, float& momentum)
                    DW_INLINE { step.Apply(gradient *= clip, value, mean_square, momentum); });
  }
  return torch::scalar_tensor(total);
}

}  // namespace dreamweir::nn::fused
