#include "common/nn/kernels/cpu/product.h"

#include <algorithm>
#include <atomic>

#include "common/nn/kernels/cpu/bfloat16_product.h"
#include "common/nn/kernels/cpu/tiles.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

constexpr int64_t kPanelDepth = 128;
constexpr int64_t kBlockDepth = 512;
constexpr int64_t kBlockFloats = 32 * 1024;
constexpr int64_t kWidestPanel = 64;
constexpr int64_t kFewRows = 24;  // For so few, packing costs more than it saves.

std::atomic<int64_t> counted_operations = 0;

void CountOperations(Matrix b, Matrix out) {
  counted_operations.fetch_add(2 * b.rows * out.rows * out.columns, std::memory_order_relaxed);
}

bool IsEmpty(Matrix matrix) { return matrix.rows == 0 || matrix.columns == 0; }

// Copies `from` to `to`, with zeros in the columns that only `to` has.
DW_INLINE inline void Copy(Matrix from, Matrix to) {
  for (int64_t row = 0; row < from.rows; ++row) {
    const float* source = from[row];
    float* target = to[row];
    ForLanes(0, to.columns,
             [&](int64_t i) DW_INLINE { target[i] = i < from.columns ? source[i] : 0.0f; });
  }
}

// Asks for a matrix's cache lines a few at a time, so that they arrive during other work.
class Prefetcher {
 public:
  Prefetcher() = default;
  DW_INLINE Prefetcher(Matrix matrix, int64_t turns)
      : rest_(matrix), lines_(matrix.rows * Ceil(matrix.columns, kLine) / turns + 1) {}

  DW_INLINE void Turn() {
    for (int64_t i = 0; i < lines_ && rest_.rows > 0; ++i) {
      __builtin_prefetch(rest_.data + column_, /*rw=*/0, /*locality=*/2);
      column_ += kLine;
      if (column_ < rest_.columns) continue;
      column_ = 0;
      rest_ = rest_.Rows(1, rest_.rows - 1);
    }
  }

 private:
  static constexpr int64_t kLine = 16;

  Matrix rest_;
  int64_t lines_ = 0, column_ = 0;
};

// A block of the right operand, as one contiguous panel after another, so that it streams from the
// level-2 cache past a few rows of the left one, which stay in the level-1 cache.
template <typename Isa>
class PackedBlock {
 public:
  static constexpr int64_t kWidth = Isa::kLanes * Isa::kVectors;

  DW_INLINE explicit PackedBlock(Matrix b) : depth_(b.rows) {
    const int64_t whole = b.columns / kWidth * kWidth;
    for (int64_t k = 0; k < depth_; ++k) {
      for (int64_t column = 0; column < whole; column += kWidth)
        std::memcpy(At(column, kWidth)[k], b[k] + column, kWidth * sizeof(float));
    }
    if (whole < b.columns) Copy(b.Columns(whole, b.columns - whole), At(whole, b.columns - whole));
  }

  // At most kTileRows rows of the product.
  DW_INLINE void Multiply(Left a, Matrix out, Write write, Prefetcher& prefetcher) {
    alignas(64) float padded[kTileRows * kWidth];
    for (int64_t column = 0; column < out.columns; column += kWidth) {
      prefetcher.Turn();
      const Matrix result = out.Columns(column, std::min(kWidth, out.columns - column));
      const Matrix panel = At(column, result.columns);
      if (result.columns == kWidth && a.rows == kTileRows) {
        Tile<Isa, kTileRows, Isa::kVectors>(a, panel, result, write);
        continue;
      }
      const Matrix target{padded, a.rows, panel.columns, kWidth};
      if (write == Write::kAdd) Copy(result, target);
      Panel<Isa>(a, panel, target, write);
      Copy(target, result);
    }
  }

 private:
  // Its width is rounded up to whole vectors.
  DW_INLINE Matrix At(int64_t column, int64_t width) {
    return {floats_ + column * depth_, depth_, Ceil(width, Isa::kLanes) * Isa::kLanes, kWidth};
  }

  int64_t depth_;
  alignas(64) float floats_[kBlockFloats];
};

// How many columns of a block of this depth there is room for.
int64_t BlockColumns(int64_t depth) { return kBlockFloats / depth / kWidestPanel * kWidestPanel; }

template <typename Isa>
DW_INLINE inline void Band(Matrix a, Matrix b, Matrix out, Write write) {
  constexpr int64_t kWidth = PackedBlock<Isa>::kWidth;
  const auto left = [](Matrix m) { return Left{m.data, m.rows, m.columns, m.stride, 1}; };
  if (a.rows <= kFewRows && b.columns % Isa::kLanes == 0) {
    for (int64_t k = 0; k < b.rows; k += kPanelDepth) {
      const int64_t depth = std::min(kPanelDepth, b.rows - k);
      for (int64_t column = 0; column < b.columns; column += kWidth) {
        const int64_t width = std::min(kWidth, b.columns - column);
        Panel<Isa>(left(a.Columns(k, depth)), b.Rows(k, depth).Columns(column, width),
                   out.Columns(column, width), k == 0 ? write : Write::kAdd);
      }
    }
    return;
  }
  const int64_t most_depth = Ceil(b.rows, Ceil(b.rows, kBlockDepth));
  const int64_t most_width = BlockColumns(most_depth);
  for (int64_t k = 0; k < b.rows; k += most_depth) {
    const Matrix slab = a.Columns(k, std::min(most_depth, b.rows - k));
    for (int64_t column = 0; column < b.columns; column += most_width) {
      const Matrix result = out.Columns(column, std::min(most_width, b.columns - column));
      PackedBlock<Isa> block(b.Rows(k, slab.columns).Columns(column, result.columns));
      for (int64_t row = 0; row < a.rows; row += kTileRows) {
        const int64_t rows = std::min<int64_t>(kTileRows, a.rows - row);
        Prefetcher next(slab.Rows(row + rows, std::min(rows, a.rows - row - rows)),
                        Ceil(result.columns, kWidth));
        block.Multiply(left(slab.Rows(row, rows)), result.Rows(row, rows),
                       k == 0 ? write : Write::kAdd, next);
      }
    }
  }
}

// Does what Band() does for the transpose of `a`, which it copies a slab at a time. If `a` were
// read in place, each step would land on another cache line, and most of those in the same set.
template <typename Isa>
DW_INLINE inline void TransposedBand(Matrix a, Matrix b, Matrix out) {
  constexpr int64_t kStride = 272;  // An odd number of cache lines.
  static_assert(kBandRows <= kStride);
  alignas(64) float packed[kPanelDepth * kStride];
  const int64_t most_width = BlockColumns(kPanelDepth);
  const int64_t tiles = Ceil(out.rows, kTileRows) * Ceil(out.columns, PackedBlock<Isa>::kWidth);
  for (int64_t k = 0; k < a.rows; k += kPanelDepth) {
    const int64_t depth = std::min(kPanelDepth, a.rows - k);
    Copy(a.Rows(k, depth), {packed, depth, a.columns, kStride});
    const Left slab{packed, a.columns, depth, 1, kStride};
    Prefetcher next(a.Rows(k + depth, std::min(depth, a.rows - k - depth)), tiles);
    for (int64_t column = 0; column < b.columns; column += most_width) {
      const Matrix result = out.Columns(column, std::min(most_width, b.columns - column));
      PackedBlock<Isa> block(b.Rows(k, depth).Columns(column, result.columns));
      for (int64_t row = 0; row < out.rows; row += kTileRows) {
        const int64_t rows = std::min<int64_t>(kTileRows, out.rows - row);
        block.Multiply(slab.Rows(row, rows), result.Rows(row, rows),
                       k == 0 ? Write::kAssign : Write::kAdd, next);
      }
    }
  }
}

DW_AVX512 void BandAvx512(Matrix a, Matrix b, Matrix out, Write write) {
  Band<Avx512>(a, b, out, write);
}
DW_AVX2 void BandAvx2(Matrix a, Matrix b, Matrix out, Write write) { Band<Avx2>(a, b, out, write); }
DW_AVX512 void TransposedAvx512(Matrix a, Matrix b, Matrix out) {
  TransposedBand<Avx512>(a, b, out);
}
DW_AVX2 void TransposedAvx2(Matrix a, Matrix b, Matrix out) { TransposedBand<Avx2>(a, b, out); }

// Shares `out` among the threads: visit(first row, rows, first column, columns), with at most
// `most_rows` rows. `depth` is the length of the sum behind each element.
template <typename Visit>
void ForEachPatch(Matrix out, int64_t depth, int64_t most_rows, Visit visit) {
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
    for (int64_t row = top; row < bottom; row += most_rows) {
      visit(row, std::min(most_rows, bottom - row), left, right - left);
    }
  });
}

// out = transpose(a) b
void TransposedProduct(Matrix a, Matrix b, Matrix out, Precision precision) {
  CountOperations(b, out);
  const Path path = CurrentPath();
  if (path < Path::kAvx2 || IsEmpty(a) || IsEmpty(b)) {
    AsTensor(out).addmm_(AsTensor(a).t(), AsTensor(b), /*beta=*/0);
    return;
  }
  auto band = path == Path::kAvx512 ? TransposedAvx512 : TransposedAvx2;
#ifdef __x86_64__
  if (precision == Precision::kBfloat16) band = TransposedBfloat16Band;
#endif
  ForEachPatch(out, a.rows, kBandRows,
               [&](int64_t row, int64_t rows, int64_t column, int64_t columns) {
                 band(a.Columns(row, rows), b.Columns(column, columns),
                      out.Rows(row, rows).Columns(column, columns));
               });
}

}  // namespace

int64_t CountedOperations() { return counted_operations.load(std::memory_order_relaxed); }

void Product(Matrix a, Matrix b, Matrix out, Write write, Precision precision) {
  CountOperations(b, out);
  const Path path = CurrentPath();
  if (path < Path::kAvx2 || IsEmpty(a) || IsEmpty(b)) {
    AsTensor(out).addmm_(AsTensor(a), AsTensor(b), /*beta=*/write == Write::kAdd ? 1 : 0);
    return;
  }
  auto band = path == Path::kAvx512 ? BandAvx512 : BandAvx2;
#ifdef __x86_64__
  if (precision == Precision::kBfloat16) band = Bfloat16Band;
#endif
  ForEachPatch(out, b.rows, 4 * kBandRows,
               [&](int64_t row, int64_t rows, int64_t column, int64_t columns) {
                 band(a.Rows(row, rows), b.Columns(column, columns),
                      out.Rows(row, rows).Columns(column, columns), write);
               });
}

void BlockProduct(Matrix a, Matrix b, int64_t blocks, Matrix out, Write write,
                  Precision precision) {
  for (int64_t block = 0; block < blocks; ++block) {
    Product(a.Block(block, blocks), b.Block(block, blocks), out.Block(block, blocks), write,
            precision);
  }
}

torch::Tensor TransposeBlocks(Matrix b, int64_t blocks) {
  constexpr int64_t kRowsInCache = 16;
  const int64_t width = b.columns / blocks;
  torch::Tensor transposed = torch::empty({width, blocks * b.rows});
  const Matrix out = AsMatrix(transposed);
  at::parallel_for(0, Ceil(b.rows, kRowsInCache), Grain(kRowsInCache * b.columns),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t first = begin * kRowsInCache; first < end * kRowsInCache;
                          first += kRowsInCache) {
                       const int64_t last = std::min(first + kRowsInCache, b.rows);
                       for (int64_t block = 0; block < blocks; ++block) {
                         for (int64_t column = 0; column < width; ++column) {
                           float* target = out[column] + block * b.rows;
                           for (int64_t row = first; row < last; ++row)
                             target[row] = b[row][block * width + column];
                         }
                       }
                     }
                   });
  return transposed;
}

void WeightGradient(Matrix a, Matrix out_gradient, int64_t blocks, Matrix b_gradient,
                    Precision precision) {
  for (int64_t block = 0; block < blocks; ++block) {
    TransposedProduct(a.Block(block, blocks), out_gradient.Block(block, blocks),
                      b_gradient.Block(block, blocks), precision);
  }
}

}  // namespace dreamweir::nn::fused
