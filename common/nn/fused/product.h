#pragma once

#include "common/nn/fused/matrix.h"

namespace dreamweir::nn::fused {

enum class Write { kAssign, kAdd };

inline constexpr int64_t kLargestTiledWeight = 256 * 1024;  // Floats: about a level-2 cache.
inline constexpr int64_t kBandRows = 192;  // Rows that share one pass over a tiled weight.

// out = a b, or out += a b.
//
// A small `b` is multiplied by register tiles here, because BLAS spends as long on packing and
// dispatch as on arithmetic at the shapes of a block GRU. A large one goes to LibTorch.
void Product(Matrix a, Matrix b, Matrix out, Write write = Write::kAssign);

// The same for each of `blocks` groups of columns of `a`, `b` and `out`: a block-diagonal product.
void BlockProduct(Matrix a, Matrix b, int64_t blocks, Matrix out, Write write = Write::kAssign);

// The matrix that carries gradients back through BlockProduct: each block of `b`, transposed.
torch::Tensor TransposeBlocks(Matrix b, int64_t blocks);

// Writes the gradient of BlockProduct's `b` to `b_gradient`.
void WeightGradient(Matrix a, Matrix out_gradient, int64_t blocks, Matrix b_gradient);

}  // namespace dreamweir::nn::fused
