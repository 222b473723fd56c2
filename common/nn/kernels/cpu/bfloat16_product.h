// The kernels behind Precision::kBfloat16. They run on one thread, and need HasBfloat16Products().
#pragma once

#include "common/nn/kernels/cpu/product.h"

namespace dreamweir::nn::fused {

// Computes out = a b, or out += a b with Write::kAdd.
void Bfloat16Band(Matrix a, Matrix b, Matrix out, Write write);

// Computes out = transpose(a) b, where `out` has at most kBandRows rows.
void TransposedBfloat16Band(Matrix a, Matrix b, Matrix out);

}  // namespace dreamweir::nn::fused
