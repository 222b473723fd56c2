#include "common/nn/optim/laprop.h"

#include <ATen/record_function.h>

#include "common/nn/kernels/cpu/optimizers.h"
#include "common/nn/kernels/cuda/laprop.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {

LaProp::LaProp(const v1::LaPropSpec& spec, const FlatParameters& parameters)
    : settings_{spec.learning_rate(), static_cast<double>(spec.warmup()),
                spec.beta1(),         spec.beta2(),
                spec.eps(),           spec.agc(),
                spec.agc_min_norm()},
      steps_(torch::zeros({}, parameters.values().options().dtype(torch::kInt64))) {
  const Tensors mean_squares = parameters.Split(torch::zeros_like(parameters.values()));
  const Tensors momenta = parameters.Split(torch::zeros_like(parameters.values()));
  for (const auto& [name, parameter] : parameters.named()) {
    slots_.push_back(
        {parameter.detach(), parameter.grad(), mean_squares.at(name), momenta.at(name)});
    state_["optimizer/mean_square/" + name] = mean_squares.at(name);
    state_["optimizer/momentum/" + name] = momenta.at(name);
  }
  state_["optimizer/steps"] = steps_;
  on_gpu_ = std::make_shared<gpu::LaPropKernels>(settings_, slots_);
}

Tensor LaProp::Step() {
  RECORD_USER_SCOPE("optimizer");
  if (fused::Handles(slots_.front().value)) return fused::StepLaProp(settings_, slots_, steps_);
  if (gpu::Handles(slots_.front().value)) return on_gpu_->Step(steps_);
  std::vector<Tensor> norms;
  norms.reserve(slots_.size());
  for (const Slot& slot : slots_) norms.push_back(slot.gradient.norm());
  Tensor total = torch::stack(norms).norm();
  const Tensor finite = total.isfinite();
  const Tensor step = steps_.add_(finite).to(torch::kFloat64);
  const Tensor rate =
      settings_.learning_rate * (step / std::max(1.0, settings_.warmup)).clamp_max(1);
  const Tensor correction1 = 1 - torch::pow(settings_.beta1, step);
  const Tensor correction2 = 1 - torch::pow(settings_.beta2, step);

  const auto assign = [&](const Tensor& old, const Tensor& fresh) {
    old.copy_(torch::where(finite, fresh, old));
  };
  for (size_t i = 0; i < slots_.size(); ++i) {
    const auto& [value, gradient, mean_square, momentum] = slots_[i];
    const Tensor limit = settings_.agc * value.norm().clamp_min(settings_.agc_min_norm);
    gradient.div_((norms[i] / limit).clamp_min(1));
    assign(mean_square, mean_square.lerp(gradient.square(), 1 - settings_.beta2));
    // The maximum matters only where the square of a tiny gradient was flushed to zero.
    const Tensor root =
        torch::maximum(mean_square.sqrt(), gradient.abs() * std::sqrt(1 - settings_.beta2));
    const Tensor scaled = gradient / (root / correction2.sqrt() + settings_.eps);
    assign(momentum, momentum.lerp(scaled, 1 - settings_.beta1));
    assign(value, value - rate / correction1 * momentum);
  }
  return total;
}

}  // namespace dreamweir::nn
