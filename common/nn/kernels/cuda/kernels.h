// The GPU kernels. Each is a function object that is called once for each item of a launch. They
// also compile for the host, where the tests run them.
//
// A kernel that takes a `team` (a thread block) shares one item among the team's lanes (its
// threads). A team offers lane() and lanes(), and the reductions Sum(x) and Max(x), which all lanes
// must call together. No kernel uses atomics, so that results do not depend on timing.
#pragma once

#include <c10/util/BFloat16.h>

#include <variant>

#include "common/base/seeds.h"
#include "common/nn/kernels/elements.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DW_FOR_LANES(i, count) for (int64_t i = team.lane(); i < (count); i += team.lanes())

namespace dreamweir::nn::gpu {

// Points to contiguous float32 or bfloat16 values. Arithmetic is always in float32.
struct Values {
  DW_INLINE float operator[](int64_t i) const {
    return bfloat16 ? static_cast<float>(static_cast<const c10::BFloat16*>(data)[i])
                    : static_cast<const float*>(data)[i];
  }
  DW_INLINE void Set(int64_t i, float value) const {
    if (bfloat16) {
      static_cast<c10::BFloat16*>(data)[i] = c10::BFloat16(value);
    } else {
      static_cast<float*>(data)[i] = value;
    }
  }

  void* data;
  bool bfloat16;
};

// Holds the operands of a hidden layer's bias, RMS norm and SiLU.
struct NormRows {
  template <typename Team>
  DW_INLINE float InverseRms(const Team& team, int64_t row) const {
    float squares = 0;
    DW_FOR_LANES(i, width) squares += Biased(row, i) * Biased(row, i);
    return 1 / sqrtf(team.Sum(squares) / static_cast<float>(width) + eps);
  }
  DW_INLINE float Biased(int64_t row, int64_t i) const { return x[row * width + i] + bias[i]; }

  Values x;
  const float *bias, *scale;
  int64_t rows, width;
  float eps;
};

struct NormForward {
  template <typename Team>
  DW_INLINE void operator()(int64_t row, const Team& team) const {
    const float inverse = in.InverseRms(team, row);
    DW_FOR_LANES(i, in.width)
    out.Set(row * in.width + i, fused::Silu(in.Biased(row, i) * inverse * in.scale[i]));
  }

  NormRows in;
  Values out;
};

// Computes the backward pass of NormForward. An item is a group made of every `groups`-th row, and
// adds up that group's share of the gradients of the bias and the scale.
struct NormBackward {
  template <typename Team>
  DW_INLINE void operator()(int64_t group, const Team& team) const {
    const int64_t width = in.width;
    float* bias_sum = sums + 2 * group * width;
    float* scale_sum = bias_sum + width;
    DW_FOR_LANES(i, width) bias_sum[i] = scale_sum[i] = 0;
    for (int64_t row = group; row < in.rows; row += groups) {
      const float inverse = in.InverseRms(team, row);
      float alignment = 0;
      DW_FOR_LANES(i, width) {
        const float y = in.Biased(row, i) * inverse * in.scale[i];
        alignment += incoming[row * width + i] * fused::SiluSlope(y) * y;
      }
      alignment = team.Sum(alignment) / static_cast<float>(width);
      DW_FOR_LANES(i, width) {
        const float unit = in.Biased(row, i) * inverse;
        const float y_gradient = incoming[row * width + i] * fused::SiluSlope(unit * in.scale[i]);
        const float gradient = inverse * (y_gradient * in.scale[i] - unit * alignment);
        out.Set(row * width + i, gradient);
        bias_sum[i] += gradient;
        scale_sum[i] += y_gradient * unit;
      }
    }
  }

  NormRows in;
  Values incoming, out;
  float* sums;  // [groups, 2, width]
  int64_t groups;
};

// Computes a GRU update, with one unit of the state as an item. If `incoming` is null, it writes
// the next state to `out`. Otherwise it writes the previous state's gradient to `out` and the
// gates' gradient to `gates_gradient`.
struct Gru {
  DW_INLINE void operator()(int64_t unit) const {
    const int64_t at = unit / block * 3 * block + unit % block;
    const float* own_bias = bias + at % (3 * width);
    const fused::Gates gate(gates[at] + own_bias[0], gates[at + block] + own_bias[block],
                            gates[at + 2 * block] + own_bias[2 * block]);
    if (incoming == nullptr) {
      out[unit] = gate.After(before[unit]);
      return;
    }
    const fused::Gates::Gradients gradients = gate.Backward(before[unit], incoming[unit]);
    gates_gradient.Set(at, gradients.reset);
    gates_gradient.Set(at + block, gradients.candidate);
    gates_gradient.Set(at + 2 * block, gradients.update);
    out[unit] = gradients.before;
  }

  Values gates;
  const float *bias, *before;
  int64_t width, block;  // These count the units in a state, and in one block of it.
  float* out;
  const float* incoming;
  Values gates_gradient;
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

// Samples classes by inverse CDF. An item is one categorical variable.
struct SampleForward {
  DW_INLINE void operator()(int64_t variable) const {
    const Softmax p(logits + variable * count, count);
    float cumulative = 0;
    int64_t passed = 0;
    for (int64_t i = 0; i + 1 < count; ++i) {
      cumulative += (1 - unimix) * p[i] + unimix / static_cast<float>(count);
      passed += cumulative <= uniform[variable] ? 1 : 0;
    }
    classes[variable] = static_cast<uint8_t>(passed);
    for (int64_t i = 0; one_hot != nullptr && i < count; ++i)
      one_hot[variable * count + i] = i == passed ? 1 : 0;
  }

  const float *logits, *uniform;
  int64_t count;
  float unimix;
  uint8_t* classes;
  float* one_hot;  // May be null.
};

struct SampleBackward {
  DW_INLINE void operator()(int64_t variable) const {
    const int64_t first = variable * count;
    const Softmax p(logits + first, count);
    float mean = 0;
    for (int64_t i = 0; i < count; ++i) mean += p[i] * incoming[first + i];
    for (int64_t i = 0; i < count; ++i)
      out[first + i] = (1 - unimix) * p[i] * (incoming[first + i] - mean);
  }

  const float *logits, *incoming;
  int64_t count;
  float unimix;
  float* out;
};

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

// Describes a range of the optimizer's flat buffers that lies within one tensor.
struct Piece {
  int64_t tensor, begin, end;
};

struct Squares {
  float gradient, value;
};

// LaProp runs the next four kernels in order. This one sums the squares of the gradients and of the
// values, with a Piece as an item.
struct PieceSquares {
  template <typename Team>
  DW_INLINE void operator()(int64_t index, const Team& team) const {
    const Piece piece = pieces[index];
    Squares sums{};
    DW_FOR_LANES(i, piece.end - piece.begin) {
      sums.gradient += gradients[piece.begin + i] * gradients[piece.begin + i];
      sums.value += values[piece.begin + i] * values[piece.begin + i];
    }
    sums = {team.Sum(sums.gradient), team.Sum(sums.value)};
    if (team.lane() == 0) out[index] = sums;
  }

  const Piece* pieces;
  const float *gradients, *values;
  Squares* out;
};

// Adds up the sums of each tensor's pieces. An item is a tensor.
struct TensorSquares {
  template <typename Team>
  DW_INLINE void operator()(int64_t tensor, const Team& team) const {
    Squares sums{};
    DW_FOR_LANES(i, first_pieces[tensor + 1] - first_pieces[tensor]) {
      sums.gradient += of_pieces[first_pieces[tensor] + i].gradient;
      sums.value += of_pieces[first_pieces[tensor] + i].value;
    }
    sums = {team.Sum(sums.gradient), team.Sum(sums.value)};
    if (team.lane() == 0) out[tensor] = sums;
  }

  const int64_t* first_pieces;
  const Squares* of_pieces;
  Squares* out;
};

// Writes the global gradient norm and, if that is finite, counts the step and computes its factors.
// There is only one item.
struct LaPropSchedule {
  template <typename Team>
  DW_INLINE void operator()(int64_t /*item*/, const Team& team) const {
    float total = 0;
    DW_FOR_LANES(i, tensors) total += squares[i].gradient;
    total = team.Sum(total);
    if (team.lane() != 0) return;
    *norm = sqrtf(total);
    if (std::isfinite(total)) *step = fused::LaPropStep(settings, static_cast<double>(++*steps));
  }

  fused::LaPropSettings settings;
  const Squares* squares;
  int64_t tensors;
  int64_t* steps;
  float* norm;
  fused::LaPropStep* step;
};

// Clips the gradients and updates the parameters, if the norm is finite. An item is a Piece.
struct LaPropUpdate {
  template <typename Team>
  DW_INLINE void operator()(int64_t index, const Team& team) const {
    if (!std::isfinite(*norm)) return;
    const Piece piece = pieces[index];
    const fused::LaPropStep own_step = *step;
    const float clip =
        settings.Clip(sqrtf(squares[piece.tensor].gradient), sqrtf(squares[piece.tensor].value));
    DW_FOR_LANES(offset, piece.end - piece.begin) {
      const int64_t i = piece.begin + offset;
      own_step.Apply(gradients[i] *= clip, values[i], mean_squares[i], momenta[i]);
    }
  }

  fused::LaPropSettings settings;
  const Piece* pieces;
  const Squares* squares;
  const float* norm;
  const fused::LaPropStep* step;
  float *values, *gradients, *mean_squares, *momenta;
};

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

using AnyKernel =
    std::variant<NormForward, NormBackward, Gru, SampleForward, SampleBackward, TwoHotMean,
                 TwoHotLoss, PieceSquares, TensorSquares, LaPropSchedule, LaPropUpdate, Uniform>;

template <typename Kernel>
inline constexpr bool kTakesTeam = !std::is_invocable_v<Kernel, int64_t>;

// Launches `kernel` on `stream`, a cudaStream_t, and returns CUDA's error message or null. `width`
// is roughly how many elements a team shares. It is defined in launch.cu.
const char* LaunchOnStream(const AnyKernel& kernel, int64_t items, int64_t width, void* stream);
// Emulates LaunchOnStream() on the calling thread, with the same blocks and reductions.
void LaunchOnHost(const AnyKernel& kernel, int64_t items, int64_t width);

}  // namespace dreamweir::nn::gpu
