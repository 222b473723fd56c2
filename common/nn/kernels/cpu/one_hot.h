// Categorical latents as class indices. `classes` is always contiguous bytes, [rows, variables].
#pragma once

#include "common/nn/distributions/categorical.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/kernels/cpu/product.h"

namespace dreamweir::nn::fused {

// The product of the one-hot vectors with `weight`, which is a sum of its rows.
void OneHotProduct(const uint8_t* classes, int64_t variables, Matrix weight, Matrix out,
                   Write write);

// Writes the gradient of that product's weight.
void OneHotWeightGradient(const uint8_t* classes, int64_t variables, Matrix out_gradient,
                          Matrix weight_gradient);

void WriteOneHot(const Categoricals& shape, const uint8_t* classes, Matrix out);

// Categoricals::Sample. Leaves the softmax, before the uniform mixture, in `softmax`.
void Sample(const Categoricals& shape, Matrix logits, Matrix uniform, Matrix softmax,
            uint8_t* classes);
Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform);

// Adds the straight-through gradient of a sample to that of its logits.
void StraightThroughBackward(const Categoricals& shape, Matrix softmax, Matrix sample_gradient,
                             Matrix logits_gradient);

// Categoricals::Probabilities, in the shape of the logits.
Tensor Probabilities(const Categoricals& shape, const Tensor& logits);

// Categoricals::SampleStraightThrough.
std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform);

}  // namespace dreamweir::nn::fused
