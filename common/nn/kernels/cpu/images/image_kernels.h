// The passes over images that FastImageEngine runs between its matrix products. All images must be
// contiguous.
#pragma once

#include "common/nn/kernels/cpu/images/winograd.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/pytorch_compat/image_engine.h"

namespace dreamweir::nn::fused {

// Reduces a GroupNorm of `x` to x * scale + shift. `affine` is [count, 2 * channels], the scales
// followed by the shifts. It comes in with the norm's own, and is updated to include each image's
// mean and standard deviation. `scratch` needs 2 * channels floats for each row of pixels.
void FoldInMoments(ImageEngine::Parts x, Matrix affine, float* scratch);

// Writes `x` to `padded`, with each pixel repeated `factor` times (1 or 2) along both axes. If
// `affine` is not empty, it writes SiLU(x * scale + shift) instead.
void Pad(ImageEngine::Parts x, Matrix affine, int64_t factor, const PaddedImages& padded);

// Writes x * scale + shift to `out`, which has a row for each pixel.
void ApplyAffine(const Tensor& x, Matrix affine, Matrix out);

// Writes to each row of `out` the 3x3 patch around a pixel in an even row and column, for a
// convolution of stride 2.
void GatherEvenPatches(const PaddedImages& padded, Matrix out);

// Computes softmax attention within each of `count` images. `qkv` and `out` have a row for each
// pixel, and `scratch` must be as large as `qkv`.
void MixPixels(Matrix qkv, int64_t count, int64_t heads, Matrix out, float* scratch);

}  // namespace dreamweir::nn::fused
