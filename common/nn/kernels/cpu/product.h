#pragma once

#include "common/nn/kernels/cpu/matrix.h"

namespace dreamweir::nn::fused {

enum class Write { kAssign, kAdd };

inline constexpr int64_t kBandRows = 258;  // Rows that share one pass over a weight: whole tiles.

// out = a b, or out += a b.
//
// With AVX2 or AVX-512 this is done by register tiles, not by LibTorch's BLAS: at the shapes of a
// block GRU that spends as long on packing as on arithmetic, and on AMD processors it leaves
// AVX-512 unused.
void Product(Matrix a, Matrix b, Matrix out, Write write = Write::kAssign);

// The same for each of `blocks` groups of columns of `a`, `b` and `out`: a block-diagonal product.
void BlockProduct(Matrix a, Matrix b, int64_t blocks, Matrix out, Write write = Write::kAssign);

// The matrix that carries gradients back through BlockProduct: each block of `b`, transposed.
torch::Tensor TransposeBlocks(Matrix b, int64_t blocks);

// Writes the gradient of BlockProduct's `b` to `b_gradient`.
void WeightGradient(Matrix a, Matrix out_gradient, int64_t blocks, Matrix b_gradient);

}  // namespace dreamweir::nn::fused
