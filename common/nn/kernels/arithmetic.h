// Scalar functions without branches or library calls, so that loops over them vectorize.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "common/nn/kernels/compiler.h"

namespace dreamweir::nn::fused {

// Returns e^x with a relative error within 2e-7. It saturates beyond ±87, and NaN stays NaN.
DW_INLINE inline float Exp(float x) {
  x = x < -87.0f ? -87.0f : x;
  x = x > 87.0f ? 87.0f : x;
  // e^x = 2^n e^r. Adding 1.5 * 2^23 rounds to the whole n and leaves it in the low bits.
  constexpr float kRound = 0x1.8p23f;
  const float shifted = x * 1.44269504f + kRound;
  const float n = shifted - kRound;
  const float r = x - n * 0.693359375f + n * 2.12194440e-4f;  // ln 2, in two parts
  float series = 1.0f / 720;
  series = series * r + 1.0f / 119.55f;  // Not 120: this takes up most of the seventh term.
  series = series * r + 1.0f / 24;
  series = series * r + 1.0f / 6.00005f;
  series = series * r + 0.5f;
  series = series * r + 1.0f;
  series = series * r + 1.0f;
  return series * std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
}

DW_INLINE inline float Sigmoid(float x) { return 1.0f / (1.0f + Exp(-x)); }

DW_INLINE inline float Tanh(float x) { return 2.0f * Sigmoid(2.0f * x) - 1.0f; }

// Returns the largest of `count` values. It compares them as integers, since compilers do not
// vectorize a floating-point maximum that must respect NaN.
DW_INLINE inline float Maximum(const float* values, int64_t count) {
  const auto ordered = [](int32_t bits) { return bits ^ ((bits >> 31) & 0x7fffffff); };
  int32_t best = std::numeric_limits<int32_t>::min();
  const auto take = [&](int64_t i) {
    const int32_t key = ordered(std::bit_cast<int32_t>(values[i]));
    best = key > best ? key : best;
  };
  const int64_t whole = count & ~int64_t{15};
  DW_VECTORIZE_WHOLE
  for (int64_t i = 0; i < whole; ++i) take(i);
  DW_VECTORIZE
  for (int64_t i = whole; i < count; ++i) take(i);
  return std::bit_cast<float>(ordered(best));
}

}  // namespace dreamweir::nn::fused
