#pragma once

#include <string_view>
#include <utility>

#include "common/nn/core/noise.h"
#include "common/nn/distributions/categorical.h"

namespace dreamweir::agents::dreamer {

// Describes the stochastic part of an RSSM state: categorical variables, or Gaussian ones if
// shape.classes is 0. A sample is [..., variables], as uint8 classes or as floats. `parameters` is
// a network's output: logits, or the means followed by the standard deviations before a softplus.
struct Latents {
  bool gaussian() const { return shape.classes == 0; }
  int64_t size() const { return gaussian() ? shape.variables : shape.size(); }
  int64_t parameter_count() const { return gaussian() ? 2 * shape.variables : shape.size(); }

  // Returns noise for sampling, [leading..., sequences, variables].
  Tensor GenerateNoise(const nn::Noise& noise, std::string_view name,
                       torch::IntArrayRef leading) const;

  Tensor Zeros(int64_t count, torch::Device device) const;
  // Returns a sample without gradient.
  Tensor Sample(const Tensor& parameters, const Tensor& noise) const;
  // Returns the same sample, and its Vector() with a straight-through or reparameterized gradient.
  std::pair<Tensor, Tensor> SampleWithGradient(const Tensor& parameters, const Tensor& noise) const;
  // Returns a sample as floats, [..., size()]. Classes become one-hot, and floats stay as they are.
  Tensor Vector(const Tensor& sample) const;

  // Returns [..., variables, n]: each variable's class probabilities, or its mean and standard
  // deviation.
  Tensor Distribution(const Tensor& parameters) const;
  // Returns KL(p || q) for two results of Distribution(), summed over the variables.
  Tensor Kl(const Tensor& p, const Tensor& q) const;

  nn::Categoricals shape;
};

}  // namespace dreamweir::agents::dreamer
