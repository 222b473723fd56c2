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

// Returns tanh x with a relative error within 5e-7. NaN stays NaN. The coefficients are a minimax
// fit on [-9, 9], beyond which tanh rounds to ±1.
DW_INLINE inline float Tanh(float x) {
  x = x < -9.0f ? -9.0f : x;
  x = x > 9.0f ? 9.0f : x;
  const float s = x * x;
  const float above =
      (((1.3419825e-8f * s + 2.06612647e-5f) * s + 3.4989962e-3f) * s + 0.133839804f) * s + 1;
  const float below =
      (((7.8047306e-7f * s + 3.29103858e-4f) * s + 2.58902068e-2f) * s + 0.467173019f) * s + 1;
  return x * above / below;
}

// Returns ln x for a positive, normal x, with a relative error within 3e-7. NaN stays NaN.
DW_INLINE inline float Log(float x) {
  // x = 2^n m, where m lies within a factor of √2 from 1, and ln m = 2 artanh((m - 1) / (m + 1)).
  const auto bits = std::bit_cast<uint32_t>(x);
  const int32_t n = static_cast<int32_t>(bits - 0x3f3504f3) >> 23;
  const auto m = std::bit_cast<float>(bits - (static_cast<uint32_t>(n) << 23));
  const float t = (m - 1) / (m + 1);
  const float s = t * t;
  const float series = (((2.0f / 9 * s + 2.0f / 7) * s + 2.0f / 5) * s + 2.0f / 3) * s + 2;
  return t * series + static_cast<float>(n) * 0.693147181f + 0 * x;
}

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
