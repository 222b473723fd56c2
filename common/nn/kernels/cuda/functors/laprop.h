// The steps of the LaProp optimizer.
#pragma once

#include "common/nn/kernels/cuda/functors/operands.h"

namespace dreamweir::nn::gpu {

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

}  // namespace dreamweir::nn::gpu
