#include "common/nn/fused/laprop.h"

#include <cmath>
#include <numeric>

#include "common/nn/fused/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

constexpr int64_t kPiece = 4096;  // Elements that one call of a kernel takes.

int64_t Pieces(int64_t size) { return (size + kPiece - 1) / kPiece; }

double Norm(const Tensor& tensor) {
  const float* x = tensor.data_ptr<float>();
  const int64_t size = tensor.numel();
  std::vector<float> sums(Pieces(size));
  ForRows(std::ssize(sums), kPiece, [=, out = sums.data()](int64_t piece) DW_INLINE {
    const int64_t end = std::min(size, (piece + 1) * kPiece);
    float squares = 0;
    DW_VECTORIZE
    for (int64_t i = piece * kPiece; i < end; ++i) squares += x[i] * x[i];
    out[piece] = squares;
  });
  return std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
}

struct Coefficients {
  float momentum_rate, square_rate, root_rate, root_correction, eps, step_size;
};

void Update(const LaProp::Slot& slot, float clip, Coefficients c) {
  float* value = slot.value.data_ptr<float>();
  float* gradient = slot.gradient.data_ptr<float>();
  float* mean_square = slot.mean_square.data_ptr<float>();
  float* momentum = slot.momentum.data_ptr<float>();
  const int64_t size = slot.value.numel();
  ForRows(Pieces(size), kPiece, [=](int64_t piece) DW_INLINE {
    const int64_t end = std::min(size, (piece + 1) * kPiece);
    DW_VECTORIZE
    for (int64_t i = piece * kPiece; i < end; ++i) {
      const float g = gradient[i] *= clip;
      mean_square[i] += c.square_rate * (g * g - mean_square[i]);
      const float least = std::abs(g) * c.root_rate;
      const float root = std::sqrt(mean_square[i]);
      const float scaled = g / ((root > least ? root : least) * c.root_correction + c.eps);
      momentum[i] += c.momentum_rate * (scaled - momentum[i]);
      value[i] -= c.step_size * momentum[i];
    }
  });
}

}  // namespace

Tensor LaPropStep(const v1::LaPropSpec& spec, const std::vector<LaProp::Slot>& slots,
                  const Tensor& steps) {
  std::vector<double> norms;
  norms.reserve(slots.size());
  for (const LaProp::Slot& slot : slots) norms.push_back(Norm(slot.gradient));
  const auto total = static_cast<float>(
      std::sqrt(std::inner_product(norms.begin(), norms.end(), norms.begin(), 0.0)));
  if (!std::isfinite(total)) return torch::scalar_tensor(total);

  const auto step = static_cast<double>(++*steps.data_ptr<int64_t>());
  const double warmed = std::min(1.0, step / std::max(1.0, static_cast<double>(spec.warmup())));
  const Coefficients coefficients{
      .momentum_rate = static_cast<float>(1 - spec.beta1()),
      .square_rate = static_cast<float>(1 - spec.beta2()),
      .root_rate = static_cast<float>(std::sqrt(1 - spec.beta2())),
      .root_correction = static_cast<float>(1 / std::sqrt(1 - std::pow(spec.beta2(), step))),
      .eps = static_cast<float>(spec.eps()),
      .step_size =
          static_cast<float>(spec.learning_rate() * warmed / (1 - std::pow(spec.beta1(), step)))};
  for (size_t i = 0; i < slots.size(); ++i) {
    const double limit = spec.agc() * std::max(spec.agc_min_norm(), Norm(slots[i].value));
    Update(slots[i], static_cast<float>(1 / std::max(1.0, norms[i] / limit)), coefficients);
  }
  return torch::scalar_tensor(total);
}

}  // namespace dreamweir::nn::fused
