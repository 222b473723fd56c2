#pragma once

#include <string_view>
#include <utility>

#include "common/nn/core/noise.h"
#include "common/nn/distributions/categorical.h"

namespace dreamweir::agents::dreamer {

// The stochastic half of a state: categorical variables, or, with no classes, Gaussian ones. A
// sample is class bytes or floats, [..., variables]. Networks describe their distribution by
// `parameters`: logits, or the means followed by the deviations before a softplus.
struct Latents {
  bool gaussian() const { return shape.classes == 0; }
  int64_t size() const { return gaussian() ? shape.variables : shape.size(); }
  int64_t parameter_count() const { return gaussian() ? 2 * shape.variables : shape.size(); }

  // [leading..., sequences, variables]
  Tensor GenerateNoise(const nn::Noise& noise, std::string_view name,
                       torch::IntArrayRef leading) const;

  Tensor Zeros(int64_t count, torch::Device device) const;
  // Without gradient.
  Tensor Sample(const Tensor& parameters, const Tensor& noise) const;
  // That, and its Vector with a gradient.
  std::pair<Tensor, Tensor> SampleWithGradient(const Tensor& parameters, const Tensor& noise) const;
  // A sample as floats, [..., size]. One that is so already stays.
  Tensor Vector(const Tensor& sample) const;

  // [..., variables, n]: the classes' probabilities, or the mean and the deviation.
  Tensor Distribution(const Tensor& parameters) const;
  // KL(p || q) of two of those, summed over the variables.
  Tensor Kl(const Tensor& p, const Tensor& q) const;

  nn::Categoricals shape;
};

}  // namespace dreamweir::agents::dreamer
