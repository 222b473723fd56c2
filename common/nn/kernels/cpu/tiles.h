// The register tiles of a matrix product.
#pragma once

#include <cstring>

#include "common/nn/kernels/compiler.h"
#include "common/nn/kernels/cpu/product.h"

namespace dreamweir::nn::fused {

inline constexpr int kTileRows = 6;

struct Portable {
  using Vector = float __attribute__((vector_size(16)));
  static constexpr int kLanes = 4;
  static constexpr int kVectors = 2;
};

struct Avx512 {
  using Vector = float __attribute__((vector_size(64)));
  static constexpr int kLanes = 16;
  static constexpr int kVectors = 4;
};

struct Avx2 {
  using Vector = float __attribute__((vector_size(32)));
  static constexpr int kLanes = 8;
  static constexpr int kVectors = 2;
};

// Views the left operand of a product. It is read one element at a time, so it may be row-major or
// column-major.
struct Left {
  const float* data;
  int64_t rows, columns;
  int64_t row_stride, column_stride;
  // If the row stride is a constant, one pointer reaches all of a tile's rows, and saves registers.
  bool has_constant_row_stride = false;

  Left Rows(int64_t first, int64_t count) const {
    return {data + first * row_stride, count, columns, row_stride, column_stride,
            has_constant_row_stride};
  }
  Left Columns(int64_t first, int64_t count) const {
    return {data + first * column_stride, rows, count, row_stride, column_stride,
            has_constant_row_stride};
  }
};

// Returns how many units cover `size`.
inline int64_t Ceil(int64_t size, int64_t unit) { return (size + unit - 1) / unit; }

// Keeps a pointer in a register of its own. Otherwise the compiler would recompute it from another
// pointer at each use.
DW_INLINE inline const float* Opaque(const float* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

// Computes one tile of the product, summing in registers. Each row of `b` and `out` must have
// kVectors full vectors.
template <typename Isa, int kRows, int kVectors>
DW_INLINE inline void Tile(Left a, Matrix b, Matrix out, Write write) {
  using Vector = typename Isa::Vector;
  Vector sums[kRows][kVectors] = {};
  const float* rows[kRows];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    rows[r] = a.data + r * a.row_stride;
    if (!a.has_constant_row_stride) rows[r] = Opaque(rows[r]);
  }
#pragma GCC unroll 4
  for (int64_t k = 0; k < a.columns; ++k) {
    Vector weights[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      std::memcpy(&weights[v], b[k] + v * Isa::kLanes, sizeof(Vector));
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] += rows[r][k * a.column_stride] * weights[v];
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      Vector result = sums[r][v];
      if (write == Write::kAdd) {
        Vector before;
        std::memcpy(&before, out[r] + v * Isa::kLanes, sizeof(Vector));
        result += before;
      }
      std::memcpy(out[r] + v * Isa::kLanes, &result, sizeof(Vector));
    }
  }
}

// Computes all rows of one panel of columns, with the tallest and narrowest tiles that fit.
template <typename Isa, int kRows = kTileRows, int kVectors = Isa::kVectors>
DW_INLINE inline void Panel(Left a, Matrix b, Matrix out, Write write) {
  if constexpr (kRows == kTileRows && kVectors > 1) {
    if (b.columns < kVectors * Isa::kLanes)
      return Panel<Isa, kRows, kVectors - 1>(a, b, out, write);
  }
  int64_t row = 0;
  for (; row + kRows <= a.rows; row += kRows) {
    if (kRows == kTileRows && a.rows - row == 8) break;  // 4 and 4 take less time than 6 and 2.
    Tile<Isa, kRows, kVectors>(a.Rows(row, kRows), b, out.Rows(row, kRows), write);
  }
  if constexpr (kRows > 1) {
    constexpr int kShorter = kRows > 2 ? kRows - 2 : 1;
    Panel<Isa, kShorter, kVectors>(a.Rows(row, a.rows - row), b, out.Rows(row, a.rows - row),
                                   write);
  }
}

}  // namespace dreamweir::nn::fused
