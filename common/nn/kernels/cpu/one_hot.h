// Operations on categorical latents that are stored as class indices. `classes` always points to
// contiguous bytes, [rows, variables].
#pragma once

#include "common/nn/distributions/categorical.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/kernels/cpu/product.h"

namespace dreamweir::nn::fused {

// Multiplies the one-hot vectors of `classes` by `weight`, as a sum of the selected rows.
void OneHotProduct(const uint8_t* classes, int64_t variables, Matrix weight, Matrix out,
                   Write write);

// Writes the gradient of the weight of OneHotProduct().
void OneHotWeightGradient(const uint8_t* classes, int64_t variables, Matrix out_gradient,
                          Matrix weight_gradient);

void WriteOneHot(const Categoricals& shape, const uint8_t* classes, Matrix out);

// Implements Categoricals::Sample(). Also writes `softmax`, without the uniform mixture.
void Sample(const Categoricals& shape, Matrix logits, Matrix uniform, Matrix softmax,
            uint8_t* classes);
Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform);

// Adds the straight-through gradient of a sample to `logits_gradient`.
void StraightThroughBackward(const Categoricals& shape, Matrix softmax, Matrix sample_gradient,
                             Matrix logits_gradient);

// Implements Categoricals::Probabilities(), but returns them in the shape of the logits.
Tensor Probabilities(const Categoricals& shape, const Tensor& logits);

// Implements Categoricals::SampleStraightThrough().
std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform);

}  // namespace dreamweir::nn::fused
