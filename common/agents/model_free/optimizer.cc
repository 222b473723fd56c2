#include "common/agents/model_free/optimizer.h"

#include "common/config/parts.h"

namespace dreamweir::agents::model_free {

Optimizer::Optimizer(const v1::ExperimentSpec& spec, const Tensors& parameters,
                     nn::Collective& ranks, int64_t steps_per_update)
    : ranks_(ranks),
      flat_(parameters),
      averager_(flat_, ranks, spec.learners().bucket_size()),
      adam_(config::PartOf<v1::AdamSpec>(spec), flat_, steps_per_update) {}

Tensor Optimizer::MeanWeights(const Tensor& mask) const {
  const Tensor weights = mask.to(torch::kFloat32);
  const Tensor count = weights.sum();
  ranks_.Sum(count);
  return weights * (ranks_.size() / count.clamp_min(1));
}

void Optimizer::Step(const Tensor& loss) {
  averager_.Backward(loss);
  norms_.push_back(adam_.Step());
}

Tensors Optimizer::TakeMetrics() {
  const Tensor norms = torch::stack(std::exchange(norms_, {}));
  return {{"gradient_norm", norms.mean()},
          {"skipped", (~norms.isfinite()).to(torch::kFloat32).mean()}};
}

void Loss::Add(const std::string& name, double scale, const Tensor& values) {
  if (!values.defined()) return;
  const Tensor mean = (values * weights_).sum();
  metrics_[name] = mean.detach();
  total_ = total_.defined() ? total_.add(mean, scale) : mean * scale;
}

void Loss::Note(const std::string& name, const Tensor& values) {
  metrics_[name] = (values.detach() * weights_).sum();
}

Tensors Loss::Minimize(Optimizer& optimizer) {
  optimizer.Step(total_);
  metrics_["loss/total"] = total_.detach();
  return std::move(metrics_);
}

}  // namespace dreamweir::agents::model_free
