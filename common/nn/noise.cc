#include "common/nn/noise.h"

#include <numbers>

#include "common/base/seeds.h"

namespace dreamweir::nn {

Tensor SeededNoise::Draw(std::string_view name, Kind kind, torch::IntArrayRef leading,
                         int64_t width) const {
  std::vector<int64_t> shape = leading.vec();
  shape.insert(shape.end(), {sequences_, width});
  const Tensor host = torch::empty(shape);
  float* next = host.data_ptr<float>();
  const uint64_t seed = DeriveSeed(seed_, name);
  for (int64_t step = 0; step < c10::multiply_integers(leading); ++step) {
    for (int64_t sequence = 0; sequence < sequences_; ++sequence) {
      const uint64_t stream = DeriveSeed(seed, step, first_sequence_ + sequence);
      for (int64_t i = 0; i < width; ++i) {
        // Strictly between 0 and 1.
        *next++ = (static_cast<float>(static_cast<int32_t>(DeriveSeed(stream, i) >> 41)) + 0.5f) *
                  0x1p-23f;
      }
    }
  }
  Tensor uniform = host.to(device_);
  if (kind == Kind::kNormal) return (2 * uniform - 1).erfinv() * std::numbers::sqrt2;
  if (kind == Kind::kGumbel) return -(-uniform.log()).log();
  return uniform;
}

}  // namespace dreamweir::nn
