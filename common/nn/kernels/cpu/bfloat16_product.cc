#include "common/nn/kernels/cpu/bfloat16_product.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>

#include "common/nn/kernels/cpu/tiles.h"

// One instruction multiplies two neighbouring terms of a sum in each lane. Both operands are
// therefore packed as pairs of bfloat16 numbers, and a pair takes the place of one float.
namespace dreamweir::nn::fused {
namespace {

constexpr int64_t kPairLanes = Avx512::kLanes;
constexpr int64_t kPairPanel = Avx512::kVectors * kPairLanes;
constexpr int64_t kMostTerms = 512;
constexpr int64_t kBlockPairs = 32 * 1024;

int64_t CountPairs(int64_t terms) { return (terms + 1) / 2; }

DW_AVX512_BFLOAT16 DW_INLINE inline __mmask16 FirstLanes(int64_t count) {
  return (1u << std::clamp<int64_t>(count, 0, kPairLanes)) - 1;
}

// Returns the lanes of `low` and then those of `high`, rounded to nearest.
DW_AVX512_BFLOAT16 DW_INLINE inline __m512i Round(__m512 low, __m512 high) {
  return reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high, low));
}

// Pairs each row of `from` with the next. The rows of `to` are filled to whole vectors with zeros.
DW_AVX512_BFLOAT16 DW_INLINE inline void PairRows(Matrix from, float* to, int64_t stride) {
  const __m512i alternate =
      _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8, 23, 7, 22, 6,
                       21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
  const auto put = [&](int64_t row, int64_t column, __mmask16 even,
                       __mmask16 odd) DW_AVX512_BFLOAT16 DW_INLINE {
    const float* source = from[row] + column;
    const __m512i both = Round(_mm512_maskz_loadu_ps(even, source),
                               _mm512_maskz_loadu_ps(odd, source + from.stride));
    _mm512_store_si512(to + row / 2 * stride + column, _mm512_permutexvar_epi16(alternate, both));
  };
  for (int64_t row = 0; row < from.rows; row += 2) {
    const bool has_next = row + 1 < from.rows;
    int64_t column = 0;
    for (; has_next && column + kPairLanes <= from.columns; column += kPairLanes)
      put(row, column, 0xffff, 0xffff);
    for (; column < from.columns; column += kPairLanes) {
      const __mmask16 lanes = FirstLanes(from.columns - column);
      put(row, column, lanes, has_next ? lanes : 0);
    }
  }
}

// Pairs each column of `from` with the next.
DW_AVX512_BFLOAT16 DW_INLINE inline void PairColumns(Matrix from, float* to, int64_t stride) {
  for (int64_t row = 0; row < from.rows; ++row, to += stride) {
    const float* source = from[row];
    int64_t column = 0;
    for (; column + 2 * kPairLanes <= from.columns; column += 2 * kPairLanes) {
      _mm512_store_si512(to + column / 2, Round(_mm512_loadu_ps(source + column),
                                                _mm512_loadu_ps(source + column + kPairLanes)));
    }
    const int64_t rest = from.columns - column;
    if (rest == 0) continue;
    _mm512_store_si512(
        to + column / 2,
        Round(_mm512_maskz_loadu_ps(FirstLanes(rest), source + column),
              _mm512_maskz_loadu_ps(FirstLanes(rest - kPairLanes), source + column + kPairLanes)));
  }
}

// Computes one tile of `out` in registers. The left operand's pair k of row r is at
// a[r * kRowStride + k * kPairStride], and the right one's rows are kPairPanel apart.
// Meanwhile it prefetches eight rows from the start of `upcoming`, one cache line with each pair.
template <int64_t kRowStride, int64_t kPairStride, int kRows, int kVectors>
DW_AVX512_BFLOAT16 void PairTile(const float* a, const float* b, int64_t pairs, Matrix out,
                                 Write write, Matrix upcoming) {
  if constexpr (kRows > 1) {
    if (out.rows < kRows)
      return PairTile<kRowStride, kPairStride, kRows - 1, kVectors>(a, b, pairs, out, write,
                                                                    upcoming);
  }
  if constexpr (kVectors > 1) {
    if (out.columns <= (kVectors - 1) * kPairLanes)
      return PairTile<kRowStride, kPairStride, kRows, kVectors - 1>(a, b, pairs, out, write,
                                                                    upcoming);
  }
  __m512 sums[kRows][kVectors] = {};
#pragma GCC unroll 2
  for (int64_t k = 0; k < pairs; ++k) {
    __builtin_prefetch(upcoming[k & 7] + (k >> 3) * kPairLanes);
    __m512bh weights[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v)
      weights[v] = reinterpret_cast<__m512bh>(_mm512_load_ps(b + k * kPairPanel + v * kPairLanes));
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const auto x =
          reinterpret_cast<__m512bh>(_mm512_set1_ps(a[r * kRowStride + k * kPairStride]));
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = _mm512_dpbf16_ps(sums[r][v], x, weights[v]);
    }
  }
  const __mmask16 last = FirstLanes(out.columns - (kVectors - 1) * kPairLanes);
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const __mmask16 lanes = v + 1 < kVectors ? 0xffff : last;
      float* target = out[r] + v * kPairLanes;
      if (write == Write::kAdd) sums[r][v] += _mm512_maskz_loadu_ps(lanes, target);
      _mm512_mask_storeu_ps(target, lanes, sums[r][v]);
    }
  }
}

// Holds a block of the right operand, one panel after another.
class PairedBlock {
 public:
  static int64_t MostColumns(int64_t terms) {
    return kBlockPairs / CountPairs(terms) / kPairPanel * kPairPanel;
  }

  DW_AVX512_BFLOAT16 explicit PairedBlock(Matrix b) : pairs_(CountPairs(b.rows)) {
    for (int64_t column = 0; column < b.columns; column += kPairPanel) {
      PairRows(b.Columns(column, std::min(kPairPanel, b.columns - column)), data_ + column * pairs_,
               kPairPanel);
    }
  }

  // Computes at most kTileRows rows of the product.
  template <int64_t kRowStride, int64_t kPairStride>
  void Multiply(const float* a, Matrix out, Write write, Matrix upcoming) const {
    for (int64_t column = 0; column < out.columns; column += kPairPanel) {
      PairTile<kRowStride, kPairStride, kTileRows, Avx512::kVectors>(
          a, data_ + column * pairs_, pairs_,
          out.Columns(column, std::min(kPairPanel, out.columns - column)), write, upcoming);
    }
  }

 private:
  int64_t pairs_;
  alignas(64) float data_[kBlockPairs];
};

DW_AVX512_BFLOAT16 void PairedBand(Matrix a, Matrix b, Matrix out, Write write) {
  constexpr int64_t kStride = kMostTerms / 2 + kPairLanes;  // An odd number of cache lines.
  alignas(64) float left[kTileRows * kStride];
  for (int64_t k = 0; k < b.rows; k += kMostTerms) {
    const Matrix slab = a.Columns(k, std::min(kMostTerms, b.rows - k));
    const int64_t most_width = PairedBlock::MostColumns(slab.columns);
    for (int64_t column = 0; column < b.columns; column += most_width) {
      const Matrix result = out.Columns(column, std::min(most_width, b.columns - column));
      const PairedBlock block(b.Rows(k, slab.columns).Columns(column, result.columns));
      for (int64_t row = 0; row < a.rows; row += kTileRows) {
        const int64_t rows = std::min<int64_t>(kTileRows, a.rows - row);
        PairColumns(slab.Rows(row, rows), left, kStride);
        block.Multiply<kStride, 1>(left, result.Rows(row, rows), k == 0 ? write : Write::kAdd,
                                   slab.Rows(std::min(row + rows, a.rows - 1), 0));
      }
    }
  }
}

DW_AVX512_BFLOAT16 void TransposedPairedBand(Matrix a, Matrix b, Matrix out) {
  constexpr int64_t kTerms = 256;
  constexpr int64_t kStride = 272;  // An odd number of cache lines.
  static_assert(kBandRows <= kStride);
  alignas(64) float left[kTerms / 2 * kStride];
  const int64_t most_width = PairedBlock::MostColumns(kTerms);
  for (int64_t k = 0; k < a.rows; k += kTerms) {
    const int64_t terms = std::min(kTerms, a.rows - k);
    PairRows(a.Rows(k, terms), left, kStride);
    for (int64_t column = 0; column < b.columns; column += most_width) {
      const Matrix result = out.Columns(column, std::min(most_width, b.columns - column));
      const PairedBlock block(b.Rows(k, terms).Columns(column, result.columns));
      for (int64_t row = 0; row < out.rows; row += kTileRows) {
        block.Multiply<1, kStride>(left + row,
                                   result.Rows(row, std::min<int64_t>(kTileRows, out.rows - row)),
                                   k == 0 ? Write::kAssign : Write::kAdd,
                                   a.Rows(std::min(k + terms + row, a.rows - 1), 0));
      }
    }
  }
}

}  // namespace

void Bfloat16Band(Matrix a, Matrix b, Matrix out, Write write) { PairedBand(a, b, out, write); }

void TransposedBfloat16Band(Matrix a, Matrix b, Matrix out) { TransposedPairedBand(a, b, out); }

}  // namespace dreamweir::nn::fused
#endif
