// Arithmetic on single elements, which the CPU and GPU kernels share.
#pragma once

#include <cmath>
#include <cstdint>

#include "common/nn/kernels/arithmetic.h"

namespace dreamweir::nn::fused {

DW_INLINE inline float Silu(float y) { return y / (1.0f + Exp(-y)); }

DW_INLINE inline float SiluSlope(float y) {
  const float gate = Sigmoid(y);
  return gate * (1.0f + y * (1.0f - gate));
}

// Computes the forward and backward pass of one GRU unit.
struct Gates {
  struct Gradients {
    float reset, candidate, update, before;
  };

  DW_INLINE Gates(float raw_reset, float raw_candidate, float raw_update)
      : reset(Sigmoid(raw_reset)),
        input(raw_candidate),
        candidate(Tanh(reset * input)),
        update(Sigmoid(raw_update - 1.0f)) {}

  DW_INLINE float After(float before) const { return before + update * (candidate - before); }

  DW_INLINE Gradients Backward(float before, float incoming) const {
    const float admitted = incoming * update;
    const float through = admitted * (1.0f - candidate * candidate) * reset;
    return {through * input * (1.0f - reset), through,
            admitted * (1.0f - update) * (candidate - before), incoming - admitted};
  }

  float reset, input, candidate, update;
};

// Computes the forward and backward pass of one LSTM unit, whose forget gate has an offset of 1.
struct LstmUnit {
  struct Gradients {
    float input, keep, candidate, output, before;
  };

  // `before` is the cell's value before the step.
  DW_INLINE LstmUnit(float raw_input, float raw_keep, float raw_candidate, float raw_output,
                     float before)
      : input(Sigmoid(raw_input)),
        keep(Sigmoid(raw_keep + 1.0f)),
        candidate(Tanh(raw_candidate)),
        output(Sigmoid(raw_output)),
        cell(keep * before + input * candidate),
        squashed(Tanh(cell)) {}

  DW_INLINE float Output() const { return output * squashed; }

  DW_INLINE Gradients Backward(float before, float of_output, float of_cell) const {
    of_cell += of_output * output * (1.0f - squashed * squashed);
    return {of_cell * candidate * input * (1.0f - input), of_cell * before * keep * (1.0f - keep),
            of_cell * input * (1.0f - candidate * candidate),
            of_output * squashed * output * (1.0f - output), of_cell * keep};
  }

  float input, keep, candidate, output, cell, squashed;
};

// Holds the weights that a two-hot target puts on bins `below` and `below + 1`.
struct Pair {
  int64_t below;
  float low, high;
};

DW_INLINE inline Pair Locate(const float* bins, int64_t count, float value, float weight) {
  int64_t below = 0;
  for (int64_t above = count - 1; above - below > 1;) {
    const int64_t middle = (below + above) / 2;
    (bins[middle] < value ? below : above) = middle;
  }
  float share = (value - bins[below]) / (bins[below + 1] - bins[below]);
  share = share < 0 ? 0 : share > 1 ? 1 : share;  // NaN stays NaN.
  return {below, weight * (1 - share), weight * share};
}

// Mirrors LaPropSpec without depending on Protocol Buffers.
struct LaPropSettings {
  double learning_rate, warmup, beta1, beta2, eps, agc, agc_min_norm;

  // Returns the factor by which adaptive gradient clipping scales a tensor's gradient.
  DW_INLINE float Clip(float gradient_norm, float value_norm) const {
    const float limit =
        static_cast<float>(agc) * fmaxf(static_cast<float>(agc_min_norm), value_norm);
    return 1 / fmaxf(1, gradient_norm / limit);
  }
};

// Holds the factors of one LaProp step, and applies it to an element. `step` counts from 1.
struct LaPropStep {
  DW_INLINE LaPropStep(const LaPropSettings& s, double step)
      : momentum_rate(static_cast<float>(1 - s.beta1)),
        square_rate(static_cast<float>(1 - s.beta2)),
        root_rate(static_cast<float>(sqrt(1 - s.beta2))),
        root_correction(static_cast<float>(1 / sqrt(1 - pow(s.beta2, step)))),
        eps(static_cast<float>(s.eps)),
        size(static_cast<float>(s.learning_rate * fmin(1.0, step / fmax(1.0, s.warmup)) /
                                (1 - pow(s.beta1, step)))) {}

  DW_INLINE void Apply(float gradient, float& value, float& mean_square, float& momentum) const {
    mean_square += square_rate * (gradient * gradient - mean_square);
    const float least = fabsf(gradient) * root_rate;
    const float root = sqrtf(mean_square);
    const float scaled = gradient / ((root > least ? root : least) * root_correction + eps);
    momentum += momentum_rate * (scaled - momentum);
    value -= size * momentum;
  }

  float momentum_rate, square_rate, root_rate, root_correction, eps, size;
};

// Maps random bits to a uniform number strictly between 0 and 1.
DW_INLINE inline float ToUniform(uint64_t bits) {
  return (static_cast<float>(static_cast<int32_t>(bits >> 41)) + 0.5f) * 0x1p-23f;
}

}  // namespace dreamweir::nn::fused
