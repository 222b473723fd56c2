#pragma once

#include <string>
#include <vector>

#include "common/nn/distributed/gradient_averager.h"
#include "common/nn/optim/adam.h"

namespace dreamweir::agents::model_free {

// Takes gradient steps with all ranks.
class Optimizer {
 public:
  Optimizer(const v1::AdamSpec& spec, const v1::LearnersSpec& learners, const Tensors& parameters,
            nn::Collective& ranks, int64_t steps_per_update = 1);

  // Weights with which a sum, averaged over the ranks, is the mean over the masks of all ranks.
  Tensor MeanWeights(const Tensor& mask) const;
  // Descends the mean of the ranks' weighted sums.
  void Step(const Tensor& losses, const Tensor& weights);
  // Of the steps since the last call.
  Tensors TakeMetrics();

  nn::Collective& ranks() const { return ranks_; }
  const nn::Adam& adam() const { return adam_; }
  nn::Adam& adam() { return adam_; }
  // Whether the last step was finite, and so was taken.
  Tensor applied() const { return norms_.back().isfinite(); }

 private:
  nn::Collective& ranks_;
  nn::FlatParameters flat_;
  nn::GradientAverager averager_;
  nn::Adam adam_;
  std::vector<Tensor> norms_;
};

// A sum of weighted means, which are also metrics.
class Loss {
 public:
  // `weights` are from Optimizer::MeanWeights. Unless it is `reported`, it keeps no metrics.
  explicit Loss(Tensor weights, bool reported = true)
      : weights_(std::move(weights)), reported_(reported) {}

  // `values` are shaped like the weights.
  void Add(const std::string& name, double scale, const Tensor& values);
  // Only a metric.
  void Note(const std::string& name, const Tensor& values);
  // A metric of the whole batch.
  void Report(const std::string& name, const Tensor& value) { metrics_[name] = value; }

  // Takes a step, and returns the metrics.
  Tensors Minimize(Optimizer& optimizer);

 private:
  Tensor weights_;
  bool reported_;
  Tensor total_;  // For each step.
  Tensors metrics_;
};

}  // namespace dreamweir::agents::model_free
