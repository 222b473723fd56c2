#include "common/nn/optim/adam.h"

#include <ATen/record_function.h>

#include <cmath>

#include "common/nn/kernels/cpu/optimizers.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {

Adam::Adam(const v1::AdamSpec& spec, const FlatParameters& parameters, int64_t steps_per_update)
    : spec_(spec),
      decline_per_step_(spec.has_anneal_updates()
                            ? (1 - spec.anneal_to()) / static_cast<double>(spec.anneal_updates()) /
                                  static_cast<double>(steps_per_update)
                            : 0),
      values_(parameters.values()),
      gradients_(parameters.gradients()),
      momenta_(torch::zeros_like(values_)),
      mean_squares_(torch::zeros_like(values_)),
      steps_(torch::zeros({}, values_.options().dtype(torch::kInt64))),
      budget_decline_(torch::zeros({}, values_.options().dtype(torch::kFloat64))) {
  for (const auto& [name, view] : parameters.Split(momenta_))
    state_["optimizer/momentum/" + name] = view;
  for (const auto& [name, view] : parameters.Split(mean_squares_))
    state_["optimizer/mean_square/" + name] = view;
  state_["optimizer/steps"] = steps_;
  if (spec.weight_decay() == 0) return;
  decayed_ = torch::zeros_like(values_);
  for (const auto& [name, view] : parameters.Split(decayed_)) view.fill_(view.dim() > 1 ? 1 : 0);
}

void Adam::SetBudgetSpent(double share) {
  if (!spec_.has_anneal_updates()) budget_decline_.fill_(share * (1 - spec_.anneal_to()));
}

Tensor Adam::Remaining() const {
  return (1 - budget_decline_ - steps_.to(torch::kFloat64) * decline_per_step_)
      .clamp_min(spec_.anneal_to());
}

Tensor Adam::Rate() const {
  Tensor rate = spec_.learning_rate() * Remaining();
  if (spec_.warmup() == 0) return rate;
  return rate * ((steps_ + 1).to(torch::kFloat64) / spec_.warmup()).clamp_max(1);
}

Tensor Adam::Step() {
  RECORD_USER_SCOPE("optimizer");
  const torch::NoGradGuard no_grad;
  if (fused::Handles(values_)) return StepOnCpu();
  Tensor norm = gradients_.norm();
  const Tensor finite = norm.isfinite();
  const Tensor rate = Rate();
  const Tensor step = steps_.add_(finite).to(torch::kFloat64);
  if (decayed_.defined()) values_.mul_(1 - decayed_ * (rate * finite * spec_.weight_decay()));
  const auto assign = [&](const Tensor& old, const Tensor& fresh) {
    old.copy_(torch::where(finite, fresh, old));
  };
  const Tensor gradients = gradients_ / (norm / spec_.clip_norm()).clamp_min(1);
  assign(momenta_, momenta_.lerp(gradients, 1 - spec_.beta1()));
  assign(mean_squares_, mean_squares_.lerp(gradients.square(), 1 - spec_.beta2()));
  const Tensor root = (mean_squares_ / (1 - torch::pow(spec_.beta2(), step))).sqrt();
  assign(values_,
         values_ - rate / (1 - torch::pow(spec_.beta1(), step)) * momenta_ / (root + spec_.eps()));
  return norm;
}

Tensor Adam::StepOnCpu() {
  const double norm = fused::Norm(gradients_);
  if (std::isfinite(static_cast<float>(norm))) {
    const auto step = static_cast<double>(++*steps_.data_ptr<int64_t>());
    const double remaining =
        std::max(1 - *budget_decline_.data_ptr<double>() - (step - 1) * decline_per_step_,
                 spec_.anneal_to());
    const double rate = spec_.learning_rate() * remaining *
                        std::min(1.0, step / std::max(1.0, static_cast<double>(spec_.warmup())));
    if (decayed_.defined()) values_.addcmul_(values_, decayed_, -rate * spec_.weight_decay());
    fused::StepAdam(
        {.clip = static_cast<float>(1 / std::max(1.0, norm / spec_.clip_norm())),
         .momentum_rate = static_cast<float>(1 - spec_.beta1()),
         .square_rate = static_cast<float>(1 - spec_.beta2()),
         .root_correction = static_cast<float>(1 / std::sqrt(1 - std::pow(spec_.beta2(), step))),
         .eps = static_cast<float>(spec_.eps()),
         .size = static_cast<float>(rate / (1 - std::pow(spec_.beta1(), step)))},
        {values_, gradients_, mean_squares_, momenta_});
  }
  return torch::scalar_tensor(norm);
}

}  // namespace dreamweir::nn
