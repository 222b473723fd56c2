// The mean and the loss of two-hot distributions. An item is a row of logits.
#pragma once

#include "common/nn/kernels/cuda/functors/operands.h"

namespace dreamweir::nn::gpu {

struct TwoHotRows {
  template <typename Team>
  DW_INLINE float LogTotal(const Team& team, int64_t row) const {
    const float* x = logits + row * count;
    float largest = x[0];
    DW_FOR_LANES(i, count) largest = fmaxf(largest, x[i]);
    largest = team.Max(largest);
    float total = 0;
    DW_FOR_LANES(i, count) total += fused::Exp(x[i] - largest);
    return largest + logf(team.Sum(total));
  }

  const float *logits, *bins;
  int64_t count;
};

// Computes the mean of each row. Mirrored bins are taken in pairs, so that equal probabilities
// cancel exactly.
struct TwoHotMean {
  template <typename Team>
  DW_INLINE void operator()(int64_t row, const Team& team) const {
    const float* x = in.logits + row * in.count;
    const float log_total = in.LogTotal(team, row);
    float moment = 0;
    DW_FOR_LANES(i, in.count / 2) {
      const float own = fused::Exp(x[i] - log_total);
      const float mirrored = fused::Exp(x[in.count - 1 - i] - log_total);
      // With a fused multiply-add, a - a need not be 0.
      moment += own == mirrored ? 0 : (own - mirrored) * in.bins[i];
    }
    moment = team.Sum(moment);
    if (team.lane() == 0) out[row] = moment;
  }

  TwoHotRows in;
  float* out;
};

// Writes each row's loss to `out` if `incoming` is null, and otherwise the gradient of the logits.
struct TwoHotLoss {
  static constexpr int kMostTargets = 2;

  template <typename Team>
  DW_INLINE void operator()(int64_t row, const Team& team) const {
    const float* x = in.logits + row * in.count;
    const float log_total = in.LogTotal(team, row);
    fused::Pair pairs[kMostTargets];
    float loss = 0;
    for (int t = 0; t < kMostTargets; ++t) {
      const fused::Pair pair = pairs[t] =
          fused::Locate(in.bins, in.count, values[t][row], weights[t]);
      loss += pair.low * (log_total - x[pair.below]) + pair.high * (log_total - x[pair.below + 1]);
    }
    if (incoming == nullptr) {
      if (team.lane() == 0) out[row] = loss;
      return;
    }
    DW_FOR_LANES(i, in.count) {
      const float chance = fused::Exp(x[i] - log_total);
      float gradient = 0;
      for (int t = 0; t < kMostTargets; ++t) {
        const fused::Pair& pair = pairs[t];
        gradient += weights[t] * chance - (i == pair.below       ? pair.low
                                           : i == pair.below + 1 ? pair.high
                                                                 : 0);
      }
      out[row * in.count + i] = incoming[row] * gradient;
    }
  }

  TwoHotRows in;
  const float* values[kMostTargets];
  float weights[kMostTargets];
  float* out;
  const float* incoming;
};

}  // namespace dreamweir::nn::gpu
