#include "common/nn/fused/product.h"

#include <algorithm>
#include <cstring>

#include "common/nn/fused/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

constexpr int kTileRows = 6;
constexpr int64_t kPanelDepth = 128;  // Keeps a panel of b in the level-1 cache.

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

// A whole tile of the result, summed in registers. `b` and `out` have kVectors full vectors a row.
template <typename Isa, int kRows, int kVectors>
DW_INLINE inline void Tile(Matrix a, Matrix b, Matrix out, Write write) {
  using Vector = typename Isa::Vector;
  Vector sums[kRows][kVectors] = {};
  for (int64_t k = 0; k < a.columns; ++k) {
    Vector weights[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      std::memcpy(&weights[v], b[k] + v * Isa::kLanes, sizeof(Vector));
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] += a[r][k] * weights[v];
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

// All rows of one panel, by the tallest and narrowest tiles that fit.
template <typename Isa, int kRows = kTileRows, int kVectors = Isa::kVectors>
DW_INLINE inline void Panel(Matrix a, Matrix b, Matrix out, Write write) {
  if constexpr (kRows == kTileRows && kVectors > 1) {
    if (b.columns < kVectors * Isa::kLanes)
      return Panel<Isa, kRows, kVectors - 1>(a, b, out, write);
  }
  int64_t row = 0;
  for (; row + kRows <= a.rows; row += kRows) {
    Tile<Isa, kRows, kVectors>(a.Rows(row, kRows), b, out.Rows(row, kRows), write);
  }
  if constexpr (kRows > 1) {
    constexpr int kShorter = kRows > 2 ? kRows - 2 : 1;
    Panel<Isa, kShorter, kVectors>(a.Rows(row, a.rows - row), b, out.Rows(row, a.rows - row),
                                   write);
  }
}

// Copies `from` to `to`, with zeros in the columns that only `to` has.
DW_INLINE inline void Copy(Matrix from, Matrix to) {
  for (int64_t row = 0; row < from.rows; ++row) {
    const float* source = from[row];
    float* target = to[row];
    DW_VECTORIZE
    for (int64_t i = 0; i < to.columns; ++i) target[i] = i < from.columns ? source[i] : 0.0f;
  }
}

// At most kBandRows rows of the product.
template <typename Isa>
DW_INLINE inline void Band(Matrix a, Matrix b, Matrix out, Write write) {
  constexpr int64_t kWidth = Isa::kLanes * Isa::kVectors;
  alignas(64) float packed[kPanelDepth * kWidth];
  alignas(64) float padded[kBandRows * kWidth];
  for (int64_t column = 0; column < b.columns; column += kWidth) {
    const int64_t width = std::min(kWidth, b.columns - column);
    const int64_t whole = (width + Isa::kLanes - 1) / Isa::kLanes * Isa::kLanes;
    const bool ragged = whole != width;
    const Matrix result = out.Columns(column, width);
    const Matrix target = ragged ? Matrix{padded, a.rows, whole, whole} : result;
    if (ragged && write == Write::kAdd) Copy(result, target);
    for (int64_t k = 0; k < b.rows; k += kPanelDepth) {
      const int64_t depth = std::min(kPanelDepth, b.rows - k);
      Matrix panel = b.Rows(k, depth).Columns(column, width);
      if (ragged || (panel.stride != width && a.rows > 8 * kTileRows)) {
        const Matrix copy{packed, depth, whole, whole};
        Copy(panel, copy);
        panel = copy;
      }
      Panel<Isa>(a.Columns(k, depth), panel, target, k == 0 ? write : Write::kAdd);
    }
    if (ragged) Copy(target, result);
  }
}

DW_AVX512 void BandAvx512(Matrix a, Matrix b, Matrix out, Write write) {
  Band<Avx512>(a, b, out, write);
}

DW_AVX2 void BandAvx2(Matrix a, Matrix b, Matrix out, Write write) { Band<Avx2>(a, b, out, write); }

}  // namespace

void Product(Matrix a, Matrix b, Matrix out, Write write) {
  const Path path = CurrentPath();
  if (path < Path::kAvx2 || b.rows * b.columns > kLargestTiledWeight) {
    AsTensor(out).addmm_(AsTensor(a), AsTensor(b), /*beta=*/write == Write::kAdd ? 1 : 0);
    return;
  }
  const auto band = path == Path::kAvx512 ? BandAvx512 : BandAvx2;
  at::parallel_for(0, a.rows, 8 * kTileRows, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += kBandRows) {
      const int64_t count = std::min(kBandRows, end - row);
      band(a.Rows(row, count), b, out.Rows(row, count), write);
    }
  });
}

void BlockProduct(Matrix a, Matrix b, int64_t blocks, Matrix out, Write write) {
  for (int64_t block = 0; block < blocks; ++block) {
    Product(a.Block(block, blocks), b.Block(block, blocks), out.Block(block, blocks), write);
  }
}

torch::Tensor TransposeBlocks(Matrix b, int64_t blocks) {
  return AsTensor(b).unflatten(1, {blocks, -1}).permute({2, 1, 0}).contiguous().flatten(1);
}

void WeightGradient(Matrix a, Matrix out_gradient, int64_t blocks, Matrix b_gradient) {
  for (int64_t block = 0; block < blocks; ++block) {
    AsTensor(b_gradient.Block(block, blocks))
        .addmm_(AsTensor(a.Block(block, blocks)).t(), AsTensor(out_gradient.Block(block, blocks)),
                /*beta=*/0);
  }
}

}  // namespace dreamweir::nn::fused
