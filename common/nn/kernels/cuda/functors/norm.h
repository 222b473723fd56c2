// A hidden layer's bias, RMS norm and SiLU, with the pooling before it or the upsampling after it.
#pragma once

#include "common/nn/kernels/cuda/functors/operands.h"

namespace dreamweir::nn::gpu {

// Relates a norm's input to an image of twice the size, of whose 2x2 cells it holds the maxima.
struct Pooling {
  // Returns the maxima, and notes their corners.
  DW_INLINE Pack Gather(int64_t row, int64_t i, int64_t channels) const {
    Pack best = fine.Load(FinePixel(row, 0, width), i, channels - i);
    uint32_t winners = 0;
    for (uint32_t corner = 1; corner < 4; ++corner) {
      const Pack other = fine.Load(FinePixel(row, corner, width), i, channels - i);
      DW_FOR_EACH(j) {
        if (other[j] <= best[j] || std::isnan(best[j])) continue;
        best[j] = other[j];
        winners = (winners & ~(3u << 2 * j)) | corner << 2 * j;
      }
    }
    corners[row * CountPacks(channels) + i / kPack] = static_cast<uint16_t>(winners);
    return best;
  }

  // Writes each gradient to the corner of its maximum, and zeros to the others.
  DW_INLINE void Scatter(int64_t row, int64_t i, int64_t channels, const Pack& gradient) const {
    const uint32_t winners = corners[row * CountPacks(channels) + i / kPack];
    for (uint32_t corner = 0; corner < 4; ++corner) {
      Pack own;
      DW_FOR_EACH(j) own[j] = (winners >> 2 * j & 3) == corner ? gradient[j] : 0;
      fine.Store(FinePixel(row, corner, width), i, channels - i, own);
    }
  }

  Rows fine;          // It is left out if there is no pooling.
  uint16_t* corners;  // Each pack has one, with two bits for each value.
  int64_t width;      // This is the pooled image's.
};

struct NormRows {
  template <typename Team>
  DW_INLINE float InverseRms(const Team& team, int64_t row) const {
    float squares = 0;
    DW_FOR_PACKS(i, width) {
      const Pack biased = Biased(row, i);
      DW_FOR_EACH(j) squares += biased[j] * biased[j];
    }
    return 1 / sqrtf(team.Sum(squares) / static_cast<float>(width) + eps);
  }
  DW_INLINE Pack Biased(int64_t row, int64_t i) const {
    return x.Load(row, i, width - i) + bias.Load(0, i, width - i);
  }
  DW_INLINE int64_t OutputRow(int64_t row) const {
    return coarse_width == 0 ? row : FinePixel(row / 4, row % 4, coarse_width);
  }

  Rows x, bias, scale;
  int64_t rows, width;
  float eps;
  // Unless this is 0, each four rows are the corners of one pixel of an image of this width.
  int64_t coarse_width = 0;
};

// An item is a row. With pooling, it first writes `in.x`.
struct NormForward {
  template <typename Team>
  DW_INLINE void operator()(int64_t row, const Team& team) const {
    if (pooling.fine) {
      DW_FOR_PACKS(i, in.width) in.x.Store(row, i, in.width - i, pooling.Gather(row, i, in.width));
    }
    const float inverse = in.InverseRms(team, row);
    DW_FOR_PACKS(i, in.width) {
      const Pack scale = in.scale.Load(0, i, in.width - i);
      Pack y = in.Biased(row, i);
      DW_FOR_EACH(j) y[j] = fused::Silu(y[j] * inverse * scale[j]);
      out.Store(in.OutputRow(row), i, in.width - i, y);
    }
  }

  NormRows in;
  Rows out;
  Pooling pooling{};
};

// Computes the backward pass of NormForward. An item is a group made of every `groups`-th row, and
// adds up that group's share of the gradients of the bias and the scale.
struct NormBackward {
  template <typename Team>
  DW_INLINE void operator()(int64_t group, const Team& team) const {
    const int64_t width = in.width;
    // Most lanes have only one pack, whose sums stay in registers.
    const int64_t first = kPack * team.lane();
    Pack bias_sum, scale_sum;
    for (int64_t row = group; row < in.rows; row += groups) {
      const float inverse = in.InverseRms(team, row);
      float alignment = 0;
      DW_FOR_PACKS(i, width) {
        const Terms terms = TermsOf(row, i, inverse);
        DW_FOR_EACH(j) alignment += terms.of_y[j] * terms.unit[j] * terms.scale[j];
      }
      alignment = team.Sum(alignment) / static_cast<float>(width);
      DW_FOR_PACKS(i, width) {
        const Terms terms = TermsOf(row, i, inverse);
        Pack of_x, of_scale;
        DW_FOR_EACH(j) {
          of_x[j] = inverse * (terms.of_y[j] * terms.scale[j] - terms.unit[j] * alignment);
          of_scale[j] = terms.of_y[j] * terms.unit[j];
        }
        pooling.fine ? pooling.Scatter(row, i, width, of_x) : out.Store(row, i, width - i, of_x);
        if (i == first) {
          bias_sum = bias_sum + of_x;
          scale_sum = scale_sum + of_scale;
        } else {
          AddSums(group, i, of_x, of_scale, /*is_first=*/row == group);
        }
      }
    }
    if (first < width) AddSums(group, first, bias_sum, scale_sum, /*is_first=*/true);
  }

  struct Terms {
    Pack unit, scale, of_y;
  };

  DW_INLINE Terms TermsOf(int64_t row, int64_t i, float inverse) const {
    Terms terms{in.Biased(row, i), in.scale.Load(0, i, in.width - i),
                incoming.Load(in.OutputRow(row), i, in.width - i)};
    DW_FOR_EACH(j) {
      terms.unit[j] *= inverse;
      terms.of_y[j] *= fused::SiluSlope(terms.unit[j] * terms.scale[j]);
    }
    return terms;
  }

  DW_INLINE void AddSums(int64_t group, int64_t i, const Pack& of_bias, const Pack& of_scale,
                         bool is_first) const {
    const int64_t count = in.width - i;
    sums.Store(2 * group, i, count, is_first ? of_bias : of_bias + sums.Load(2 * group, i, count));
    sums.Store(2 * group + 1, i, count,
               is_first ? of_scale : of_scale + sums.Load(2 * group + 1, i, count));
  }

  NormRows in;
  Rows incoming, out;
  Rows sums;  // [groups, 2, width]
  int64_t groups;
  Pooling pooling{};  // Its image takes the place of `out`.
};

}  // namespace dreamweir::nn::gpu
