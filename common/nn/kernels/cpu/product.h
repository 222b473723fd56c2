#pragma once

#include "common/nn/kernels/cpu/matrix.h"

namespace dreamweir::nn::fused {

enum class Write { kAssign, kAdd };

// With kBfloat16, a product rounds its operands and still sums in float32. That needs
// HasBfloat16Products().
enum class Precision { kFloat32, kBfloat16 };

inline Precision PrecisionOf(bool bfloat16) {
  return bfloat16 ? Precision::kBfloat16 : Precision::kFloat32;
}

// This many rows, a whole number of register tiles, share one pass over a weight.
inline constexpr int64_t kBandRows = 258;

// Computes out = a b, or out += a b with Write::kAdd.
//
// With AVX2 or AVX-512 it uses register tiles and not LibTorch's BLAS. At the shapes of a block
// GRU, that BLAS spends as long on packing as on arithmetic, and on AMD processors it leaves
// AVX-512 unused.
void Product(Matrix a, Matrix b, Matrix out, Write write = Write::kAssign,
             Precision precision = Precision::kFloat32);

// Returns how many multiplications and additions the products in this file have made in this
// process.
int64_t CountedOperations();

// Computes a block-diagonal product: one Product() for each of `blocks` groups of columns of `a`,
// `b` and `out`.
void BlockProduct(Matrix a, Matrix b, int64_t blocks, Matrix out, Write write, Precision precision);

// Returns `b` with each block transposed, which carries gradients back through BlockProduct().
torch::Tensor TransposeBlocks(Matrix b, int64_t blocks);

// Writes the gradient of BlockProduct's `b` to `b_gradient`.
void WeightGradient(Matrix a, Matrix out_gradient, int64_t blocks, Matrix b_gradient,
                    Precision precision = Precision::kFloat32);

}  // namespace dreamweir::nn::fused
