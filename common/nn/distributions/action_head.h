// A policy's output layer, and the distribution that it describes.
#pragma once

#include <string_view>
#include <vector>

#include "common/nn/core/noise.h"
#include "common/nn/distributions/action_codec.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// How a continuous action is distributed, given a network's outputs m and s.
enum class Bounding {
  kNone,       // Normal(tanh(m), 0.1 + 0.9 sigmoid(s + 2))
  kTruncated,  // Normal(tanh(m), 0.1 + 2 sigmoid(s / 2)), cut to [-1, 1]
  kSquashed,   // The tanh of Normal(5 tanh(m / 5), softplus(s + c) + 1e-4), whose deviation starts
               // at 5
  kFree,       // Normal(m, exp(p)), with a parameter p in place of s
};

// Independent categoricals and normals over the vectors of an ActionCodec.
class ActionDistribution {
 public:
  // One categorical, or normals.
  struct Factor {
    Tensor location;   // Logits, or means.
    Tensor deviation;  // Undefined for a categorical.
  };

  struct SampledAction {
    Tensor action, log_probability;
    // Each categorical's probabilities, and each normal factor's means and then deviations.
    Tensor parameters;
  };

  explicit ActionDistribution(std::vector<Factor> factors, Bounding bounding = Bounding::kNone)
      : factors_(std::move(factors)), bounding_(bounding) {}

  // Joins distributions along their first axis.
  static ActionDistribution Concatenate(const std::vector<ActionDistribution>& parts);

  const std::vector<Factor>& factors() const { return factors_; }

  // `noise` is from ActionHead::GenerateNoise. Without bounding, zeros give the mode. No gradient.
  Tensor Sample(const Tensor& noise) const;
  // The same with gradients, which for a choice are those of its probabilities.
  Tensor SampleWithGradient(const Tensor& noise) const;
  // The most likely choices, and each normal's centre.
  Tensor Mode() const;
  Tensor LogProbability(const Tensor& action) const;
  // That of squashed normals has no closed form, and is estimated from a `sample`.
  Tensor Entropy(const Tensor& sample = {}) const;

  // A sample, and what an actor records of it.
  SampledAction SampleAction(const Tensor& noise) const;
  // The same for the uniform distribution over the same actions.
  SampledAction SampleUniformly(const Tensor& noise) const;

 private:
  // An action vector, cut into a piece for each factor.
  std::vector<Tensor> Split(const Tensor& vector) const;

  std::vector<Factor> factors_;
  Bounding bounding_;
};

class ActionHead {
 public:
  struct Style {
    Bounding bounding = Bounding::kNone;
    double unimix = 0;  // The share of the uniform distribution in each choice.
    double gain =
        0.01;  // Of the initial weights. With a small one, a new policy is nearly uniform.
    double initial_deviation = 1;  // With kFree.
  };

  // It has outputs for each of `variants` policies.
  ActionHead(const Scope& scope, int64_t in, const ActionCodec& codec, int64_t variants,
             Style style);
  ActionHead(const Scope& scope, int64_t in, const ActionCodec& codec)
      : ActionHead(scope, in, codec, 1, Style()) {}

  // With several variants, `variant` chooses one, one-hot.
  ActionDistribution operator()(const Tensor& hidden, const Tensor& variant = {}) const;

  // [leading..., sequences, codec width]
  Tensor GenerateNoise(const Noise& noise, torch::IntArrayRef leading) const;

 private:
  struct Output {
    ActionCodec::Part part;
    Layer location;
    // A continuous action has one of these.
    Layer deviation;
    Tensor log_deviation;
  };

  Style style_;
  std::vector<Output> outputs_;
};

}  // namespace dreamweir::nn
