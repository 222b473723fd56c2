// A policy's output layer, and the action distribution that it parameterizes.
#pragma once

#include <string_view>
#include <vector>

#include "common/nn/core/noise.h"
#include "common/nn/distributions/action_codec.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// Selects the distribution of a continuous action, given the network's outputs m and s.
enum class Bounding {
  kNone,       // Normal(tanh(m), 0.1 + 0.9 sigmoid(s + 2))
  kTruncated,  // Normal(tanh(m), 0.1 + 2 sigmoid(s / 2)), truncated to [-1, 1]
  kSquashed,   // tanh(Normal(5 tanh(m / 5), softplus(s + c) + 1e-4)), where softplus(c) = 5
  kFree,       // Normal(m, exp(p)), with a learned parameter p in place of s
};

// Describes the action vectors of an ActionCodec as independent categoricals and normals.
class ActionDistribution {
 public:
  // Holds one categorical distribution, or a vector of independent normals.
  struct Factor {
    Tensor location;   // Holds a categorical's logits, or the normals' means.
    Tensor deviation;  // Holds standard deviations. It is undefined for a categorical.
  };

  struct SampledAction {
    Tensor action, log_probability;
    // Concatenates, factor by factor, a categorical's probabilities or the normals' means followed
    // by their standard deviations.
    Tensor parameters;
  };

  explicit ActionDistribution(std::vector<Factor> factors, Bounding bounding = Bounding::kNone)
      : factors_(std::move(factors)), bounding_(bounding) {}

  // Concatenates distributions along their first axis.
  static ActionDistribution Concatenate(const std::vector<ActionDistribution>& parts);

  const std::vector<Factor>& factors() const { return factors_; }

  // Returns the distribution over only the `legal` choices, as ActionCodec::Legal() gives them. If
  // that is undefined, all are legal.
  ActionDistribution Masked(const Tensor& legal) const;

  // Returns a sample, [..., codec width], without gradient. `noise` comes from
  // ActionHead::GenerateNoise(). With Bounding::kNone, zero noise gives the mode.
  Tensor Sample(const Tensor& noise) const;
  // Returns the same sample with gradients: reparameterized for normals, and straight-through for
  // categoricals.
  Tensor SampleWithGradient(const Tensor& noise) const;
  // Returns each categorical's most likely class and each normal's centre.
  Tensor Mode() const;
  Tensor LogProbability(const Tensor& action) const;
  // Returns the entropy, summed over the factors. Squashed normals have no closed form, so they
  // need a `sample` to estimate it from.
  Tensor Entropy(const Tensor& sample = {}) const;

  // Returns a sample together with the values that an actor records about it.
  SampledAction SampleAction(const Tensor& noise) const;
  // Does what SampleAction() does, for the uniform distribution over the same legal actions.
  SampledAction SampleUniformly(const Tensor& noise) const;

 private:
  // Splits an action vector into a piece for each factor.
  std::vector<Tensor> Split(const Tensor& vector) const;

  std::vector<Factor> factors_;
  Bounding bounding_;
  Tensor legal_;
};

class ActionHead {
 public:
  struct Style {
    Bounding bounding = Bounding::kNone;
    double unimix = 0;  // This share of the uniform distribution is mixed into each categorical.
    // Scales the initial weights. A small gain makes a new policy nearly uniform.
    double gain = 0.01;
    double initial_deviation = 1;  // Only Bounding::kFree uses it.
  };

  // Holds the parameters of one named action.
  struct Output {
    ActionCodec::Part part;
    Layer location;
    // A continuous action uses exactly one of these two.
    Layer deviation;
    Tensor log_deviation;
  };

  // Creates a head with separate outputs for each of `variants` policies.
  ActionHead(const Scope& scope, int64_t in, const ActionCodec& codec, int64_t variants,
             Style style);
  ActionHead(const Scope& scope, int64_t in, const ActionCodec& codec)
      : ActionHead(scope, in, codec, 1, Style()) {}

  // Returns the distribution for `hidden`, [..., in]. A head with several variants needs `variant`,
  // a one-hot [..., variants] that selects one.
  ActionDistribution operator()(const Tensor& hidden, const Tensor& variant = {}) const;

  // Returns noise for sampling, [leading..., sequences, codec width]: Gumbel for discrete actions
  // and normal for continuous ones.
  Tensor GenerateNoise(const Noise& noise, torch::IntArrayRef leading) const;

  const Style& style() const { return style_; }
  const std::vector<Output>& outputs() const { return outputs_; }

 private:
  Style style_;
  std::vector<Output> outputs_;
};

}  // namespace dreamweir::nn
