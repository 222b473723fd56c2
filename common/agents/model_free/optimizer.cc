#include "common/agents/model_free/optimizer.h"

#include <absl/strings/str_cat.h>

namespace dreamweir::agents::model_free {

Optimizer::Optimizer(const v1::AdamSpec& spec, const v1::LearnersSpec& learners,
                     const Tensors& parameters, nn::Collective& ranks, int64_t steps_per_update)
    : ranks_(ranks),
      flat_(parameters),
      averager_(flat_, ranks, learners.bucket_size()),
      adam_(spec, flat_, steps_per_update) {}

Tensor Optimizer::MeanWeights(const Tensor& mask) const {
  const Tensor weights = mask.to(torch::kFloat32);
  const Tensor count = weights.sum();
  ranks_.AllReduce(count);
  return weights * (ranks_.size() / count.clamp_min(1));
}

void Optimizer::Step(const Tensor& losses, const Tensor& weights) {
  averager_.Backward(losses, weights);
  norms_.push_back(adam_.Step());
}

void Optimizer::Step(absl::FunctionRef<void()> add_gradients) {
  averager_.Average(add_gradients);
  norms_.push_back(adam_.Step());
}

Tensors Optimizer::TakeMetrics() {
  const Tensor norms = torch::stack(std::exchange(norms_, {}));
  return {{"gradient_norm", norms.mean()},
          {"skipped", (~norms.isfinite()).to(torch::kFloat32).mean()}};
}

void Loss::Add(const std::string& name, double scale, const Tensor& values) {
  Note(name, values);
  total_ = total_.defined() ? total_.add(values, scale) : scale == 1 ? values : values * scale;
}

void Loss::AddEncoderLosses(const Tensors& losses, const std::string& prefix) {
  for (const auto& [name, values] : losses)
    Add(absl::StrCat(prefix, "loss/encoder/", name), 1, values.narrow(0, 0, weights_.size(0)));
}

void Loss::Note(const std::string& name, const Tensor& values) {
  if (reported_) metrics_[name] = (values.detach() * weights_).sum();
}

Tensors Loss::Minimize(Optimizer& optimizer) {
  optimizer.Step(total_, weights_);
  Note("loss/total", total_);
  return std::move(metrics_);
}

}  // namespace dreamweir::agents::model_free
