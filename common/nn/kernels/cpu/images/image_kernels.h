// The passes over images that lie between the products of an ImageEngine. Images are contiguous.
#pragma once

#include "common/nn/kernels/cpu/images/winograd.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/pytorch_compat/image_engine.h"

namespace dreamweir::nn::fused {

// A GroupNorm as x scale + shift. `affine` is [count, 2 channels], the scales and then the shifts.
// It comes with the norm's own, and gets those that include each image's mean and deviation.
// `scratch` has 2 channels for each row of pixels.
void FoldInMoments(ImageEngine::Parts x, Matrix affine, float* scratch);

// Writes `x`, each pixel repeated `factor` times along both axes, to `padded`. With an `affine`,
// it writes SiLU(x scale + shift).
void Pad(ImageEngine::Parts x, Matrix affine, int64_t factor, const PaddedImages& padded);

// Gives each row of `out`, one for each pixel, x scale + shift.
void ApplyAffine(const Tensor& x, Matrix affine, Matrix out);

// Gives each row of `out` the 3x3 patch of a pixel in an even row and column.
void GatherEvenPatches(const PaddedImages& padded, Matrix out);

// Softmax attention within each image. `qkv` has a row for each pixel; `scratch` has its size.
void MixPixels(Matrix qkv, int64_t count, int64_t heads, Matrix out, float* scratch);

}  // namespace dreamweir::nn::fused
