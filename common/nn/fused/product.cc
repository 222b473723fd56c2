#include "common/nn/fused/product.h"

#include <algorithm>

#include "common/nn/fused/dispatch.h"
#include "common/nn/fused/tiles.h"

namespace dreamweir::nn::fused {
namespace {

constexpr int64_t kPanelDepth = 128;  // Keeps a panel of b in the level-1 cache.

// Copies `from` to `to`, with zeros in the columns that only `to` has.
DW_INLINE inline void Copy(Matrix from, Matrix to) {
  for (int64_t row = 0; row < from.rows; ++row) {
    const float* source = from[row];
    float* target = to[row];
    ForLanes(0, to.columns,
             [&](int64_t i) DW_INLINE { target[i] = i < from.columns ? source[i] : 0.0f; });
  }
}

// At most kBandRows rows of the product.
template <typename Isa>
DW_INLINE inline void Band(Left a, Matrix b, Matrix out, Write write) {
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

// The same for the transpose of `a`, of which it copies a panel at a time: read in place, each
// step would land on another cache line, and most of those in the same set.
template <typename Isa>
DW_INLINE inline void TransposedBand(Matrix a, Matrix b, Matrix out) {
  constexpr int64_t kStride = kBandRows + 16;
  alignas(64) float packed[kPanelDepth * kStride];
  for (int64_t k = 0; k < a.rows; k += kPanelDepth) {
    const int64_t depth = std::min(kPanelDepth, a.rows - k);
    Copy(a.Rows(k, depth), {packed, depth, a.columns, kStride});
    Band<Isa>({packed, a.columns, depth, 1, kStride}, b.Rows(k, depth), out,
              k == 0 ? Write::kAssign : Write::kAdd);
  }
}

DW_AVX512 void BandAvx512(Matrix a, Matrix b, Matrix out, Write write) {
  Band<Avx512>({a.data, a.rows, a.columns, a.stride, 1}, b, out, write);
}
DW_AVX2 void BandAvx2(Matrix a, Matrix b, Matrix out, Write write) {
  Band<Avx2>({a.data, a.rows, a.columns, a.stride, 1}, b, out, write);
}
DW_AVX512 void TransposedAvx512(Matrix a, Matrix b, Matrix out) {
  TransposedBand<Avx512>(a, b, out);
}
DW_AVX2 void TransposedAvx2(Matrix a, Matrix b, Matrix out) { TransposedBand<Avx2>(a, b, out); }

// Shares `out` among the threads: visit(first row, rows, first column, columns), with at most
// kBandRows rows. `depth` is the length of the sum behind each element.
template <typename Visit>
void ForEachPatch(Matrix out, int64_t depth, Visit visit) {
  constexpr int64_t kColumns = 64;
  constexpr int64_t kProductsWorthAThread = 1 << 20;
  const bool by_rows = out.rows >= out.columns;
  const int64_t unit = by_rows ? kTileRows : kColumns;
  const int64_t size = by_rows ? out.rows : out.columns;
  const int64_t across = by_rows ? out.columns : out.rows;
  const int64_t grain = 1 + kProductsWorthAThread / (unit * across * depth);
  at::parallel_for(0, (size + unit - 1) / unit, grain, [&](int64_t begin, int64_t end) {
    const std::pair share(begin * unit, std::min(end * unit, size));
    const std::pair whole(int64_t{0}, across);
    const auto [top, bottom] = by_rows ? share : whole;
    const auto [left, right] = by_rows ? whole : share;
    for (int64_t row = top; row < bottom; row += kBandRows) {
      visit(row, std::min(kBandRows, bottom - row), left, right - left);
    }
  });
}

// out = transpose(a) b
void TransposedProduct(Matrix a, Matrix b, Matrix out) {
  const Path path = CurrentPath();
  if (path < Path::kAvx2) {
    AsTensor(out).addmm_(AsTensor(a).t(), AsTensor(b), /*beta=*/0);
    return;
  }
  const auto band = path == Path::kAvx512 ? TransposedAvx512 : TransposedAvx2;
  ForEachPatch(out, a.rows, [&](int64_t row, int64_t rows, int64_t column, int64_t columns) {
    band(a.Columns(row, rows), b.Columns(column, columns),
         out.Rows(row, rows).Columns(column, columns));
  });
}

}  // namespace

void Product(Matrix a, Matrix b, Matrix out, Write write) {
  const Path path = CurrentPath();
  if (path < Path::kAvx2) {
    AsTensor(out).addmm_(AsTensor(a), AsTensor(b), /*beta=*/write == Write::kAdd ? 1 : 0);
    return;
  }
  const auto band = path == Path::kAvx512 ? BandAvx512 : BandAvx2;
  ForEachPatch(out, b.rows, [&](int64_t row, int64_t rows, int64_t column, int64_t columns) {
    band(a.Rows(row, rows), b.Columns(column, columns),
         out.Rows(row, rows).Columns(column, columns), write);
  });
}

void BlockProduct(Matrix a, Matrix b, int64_t blocks, Matrix out, Write write) {
  for (int64_t block = 0; block < blocks; ++block) {
    Product(a.Block(block, blocks), b.Block(block, blocks), out.Block(block, blocks), write);
  }
}

torch::Tensor TransposeBlocks(Matrix b, int64_t blocks) {
  if (b.rows * b.columns > kPanelDepth * kPanelDepth)
    return AsTensor(b).unflatten(1, {blocks, -1}).permute({2, 1, 0}).contiguous().flatten(1);
  // For a small one, those calls would cost more than the copy.
  const int64_t width = b.columns / blocks;
  torch::Tensor transposed = torch::empty({width, blocks * b.rows});
  const Matrix out = AsMatrix(transposed);
  for (int64_t column = 0; column < b.columns; ++column) {
    float* target = out[column % width] + column / width * b.rows;
    for (int64_t row = 0; row < b.rows; ++row) target[row] = b[row][column];
  }
  return transposed;
}

void WeightGradient(Matrix a, Matrix out_gradient, int64_t blocks, Matrix b_gradient) {
  for (int64_t block = 0; block < blocks; ++block) {
    TransposedProduct(a.Block(block, blocks), out_gradient.Block(block, blocks),
                      b_gradient.Block(block, blocks));
  }
}

}  // namespace dreamweir::nn::fused
