#pragma once

#include <string>
#include <vector>

#include "common/nn/distributed/gradient_averager.h"
#include "common/nn/optim/adam.h"

namespace dreamweir::agents::model_free {

// Takes Adam steps on gradients that are averaged over all ranks.
class Optimizer {
 public:
  Optimizer(const v1::AdamSpec& spec, const v1::LearnersSpec& learners, const Tensors& parameters,
            nn::Collective& ranks, int64_t steps_per_update = 1);

  // Returns weights such that a weighted sum, averaged over the ranks, is the mean over the masks
  // of all ranks. All ranks must call it.
  Tensor MeanWeights(const Tensor& mask) const;
  // Takes one step on the weighted sum of `losses`, averaged over the ranks.
  void Step(const Tensor& losses, const Tensor& weights);
  // Takes one step on the gradients that `add_gradients` adds to zeros, averaged over the ranks.
  void Step(absl::FunctionRef<void()> add_gradients);
  // Returns the mean gradient norm and the share of skipped steps since the last call.
  Tensors TakeMetrics();

  nn::Collective& ranks() const { return ranks_; }
  const nn::Adam& adam() const { return adam_; }
  nn::Adam& adam() { return adam_; }
  // Returns a bool scalar that says whether the last step was finite, and so was taken.
  Tensor applied() const { return norms_.back().isfinite(); }

 private:
  nn::Collective& ranks_;
  nn::FlatParameters flat_;
  nn::GradientAverager averager_;
  nn::Adam adam_;
  std::vector<Tensor> norms_;
};

// Accumulates a loss as a sum of weighted means, and records each mean as a metric.
class Loss {
 public:
  // `weights` come from Optimizer::MeanWeights. Unless `reported`, no means are recorded.
  explicit Loss(Tensor weights, bool reported = true)
      : weights_(std::move(weights)), reported_(reported) {}

  // Adds `scale` times the weighted mean of `values`, which are shaped like the weights.
  void Add(const std::string& name, double scale, const Tensor& values);
  // Adds the auxiliary losses of a user's encoder, whose first steps are those of the weights.
  void AddEncoderLosses(const Tensors& losses, const std::string& prefix = "");
  // Records the weighted mean of `values` as a metric, without adding it to the loss.
  void Note(const std::string& name, const Tensor& values);
  // Records a metric that is already a scalar for the whole batch.
  void Report(const std::string& name, const Tensor& value) { metrics_[name] = value; }

  // Takes a step, and returns the metrics.
  Tensors Minimize(Optimizer& optimizer);

 private:
  Tensor weights_;
  bool reported_;
  Tensor total_;  // It has a value for each step.
  Tensors metrics_;
};

}  // namespace dreamweir::agents::model_free
