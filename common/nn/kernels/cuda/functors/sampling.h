// Noise, and samples of categorical latents.
#pragma once

#include "common/base/seeds.h"
#include "common/nn/kernels/cuda/functors/operands.h"

namespace dreamweir::nn::gpu {

// Generates uniform noise. An item is one element of SeededNoise's [steps, sequences, width].
struct Uniform {
  DW_INLINE void operator()(int64_t i) const {
    const uint64_t stream =
        DeriveSeed(seed, i / width / sequences, first_sequence + i / width % sequences);
    out[i] = fused::ToUniform(DeriveSeed(stream, i % width));
  }

  uint64_t seed;
  int64_t first_sequence, sequences, width;
  float* out;
};

// Computes the softmax of a few logits within a single lane.
struct Softmax {
  DW_INLINE Softmax(const float* logits, int64_t count) : x(logits), largest(logits[0]) {
    for (int64_t i = 1; i < count; ++i) largest = fmaxf(largest, x[i]);
    for (int64_t i = 0; i < count; ++i) total += fused::Exp(x[i] - largest);
  }
  DW_INLINE float operator[](int64_t i) const { return fused::Exp(x[i] - largest) / total; }

  const float* x;
  float largest;
  float total = 0;
};

// Holds the logits of categorical variables. An item of the next two kernels is one variable.
struct LatentRows {
  float* logits;
  int64_t variables, count;  // A row has so many variables, and each so many classes.
  float unimix;
};

// Samples classes by inverse CDF. If there is a `product`, it first writes the logits, as the sum
// of that and `bias`.
struct SampleForward {
  DW_INLINE void operator()(int64_t variable) const {
    const int64_t row = variable / in.variables, first = variable % in.variables * in.count;
    float* logits = in.logits + variable * in.count;
    for (int64_t i = 0; product && i < in.count; ++i)
      logits[i] = product.At(row, first + i) + bias.At(0, first + i);
    const Softmax p(logits, in.count);
    float cumulative = 0;
    int64_t passed = 0;
    for (int64_t i = 0; i + 1 < in.count; ++i) {
      cumulative += (1 - in.unimix) * p[i] + in.unimix / static_cast<float>(in.count);
      passed += cumulative <= uniform[variable] ? 1 : 0;
    }
    classes[variable] = static_cast<uint8_t>(passed);
    for (int64_t i = 0; one_hot && i < in.count; i += kPack) {
      Pack pack;
      DW_FOR_EACH(j) pack[j] = i + j == passed ? 1 : 0;
      one_hot.Store(row, first + i, in.count - i, pack);
      carry.Store(row, first + i, in.count - i, pack);
    }
  }

  LatentRows in;
  const float* uniform;
  uint8_t* classes;
  Rows one_hot{}, product{}, bias{};
  Carry carry{};
};

// Writes the straight-through gradient of the logits to `out`, plus `addend`.
struct SampleBackward {
  DW_INLINE void operator()(int64_t variable) const {
    const int64_t row = variable / in.variables, first = variable % in.variables * in.count;
    const Softmax p(in.logits + variable * in.count, in.count);
    float mean = 0;
    for (int64_t i = 0; i < in.count; ++i) mean += p[i] * incoming.At(row, first + i);
    for (int64_t i = 0; i < in.count; ++i) {
      const float slope = (1 - in.unimix) * p[i] * (incoming.At(row, first + i) - mean);
      out.Set(row, first + i, slope + addend.At(row, first + i));
    }
  }

  LatentRows in;
  StepGradient incoming;
  Rows out;
  Rows addend{};
};

}  // namespace dreamweir::nn::gpu
