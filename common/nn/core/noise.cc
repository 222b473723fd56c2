#include "common/nn/core/noise.h"

#include <ATen/native/Math.h>

#include <numbers>
#include <span>

#include "common/base/seeds.h"
#include "common/nn/kernels/cuda/launch.h"
#include "common/nn/kernels/cuda/operations.h"

namespace dreamweir::nn {

Tensor SeededNoise::Generate(std::string_view name, Kind kind, torch::IntArrayRef leading,
                             int64_t width) const {
  std::vector<int64_t> shape = leading.vec();
  shape.insert(shape.end(), {sequences_, width});
  const uint64_t seed = DeriveSeed(seed_, name);
  Tensor uniform = torch::empty(shape, device_);
  if (gpu::Handles(uniform)) {
    gpu::Launch(device_, uniform.numel(), 1,
                gpu::Uniform{seed, first_sequence_, sequences_, width, gpu::Data(uniform)});
  } else {
    const Tensor host = device_.is_cpu() ? uniform : torch::empty(shape);
    for (int64_t step = 0; step < c10::multiply_integers(leading); ++step)
      FillUniform(seed, step, width, host.data_ptr<float>() + step * sequences_ * width, width);
    uniform.copy_(host);
  }
  if (kind == Kind::kNormal) return (2 * uniform - 1).erfinv() * std::numbers::sqrt2;
  if (kind == Kind::kGumbel) return -(-uniform.log()).log();
  return uniform;
}

void SeededNoise::Fill(std::string_view name, Kind kind, int64_t width, float* out,
                       int64_t stride) const {
  FillUniform(DeriveSeed(seed_, name), 0, width, out, stride);
  for (int64_t sequence = 0; sequence < sequences_; ++sequence) {
    for (float& value : std::span(out + sequence * stride, width)) {
      if (kind == Kind::kNormal) value = calc_erfinv(2 * value - 1) * std::numbers::sqrt2_v<float>;
      if (kind == Kind::kGumbel) value = -std::log(-std::log(value));
    }
  }
}

void SeededNoise::FillUniform(uint64_t seed, int64_t step, int64_t width, float* out,
                              int64_t stride) const {
  for (int64_t sequence = 0; sequence < sequences_; ++sequence) {
    const uint64_t stream = DeriveSeed(seed, step, first_sequence_ + sequence);
    for (int64_t i = 0; i < width; ++i)
      out[sequence * stride + i] = fused::ToUniform(DeriveSeed(stream, i));
  }
}

Tensor HeldNoise::Generate(std::string_view name, Kind kind, torch::IntArrayRef leading,
                           int64_t width) const {
  Held& held = draws_[std::string(name)];
  if (!held.values.defined())
    held = {kind, leading.vec(), width, first_.Generate(name, kind, leading, width)};
  return held.values;
}

void HeldNoise::Refill(const Noise& noise) const {
  for (const auto& [name, held] : draws_)
    held.values.copy_(noise.Generate(name, held.kind, held.leading, held.width));
}

}  // namespace dreamweir::nn
