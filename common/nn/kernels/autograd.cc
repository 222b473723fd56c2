#include "common/nn/kernels/autograd.h"

#include <torch/autograd.h>

#include <algorithm>

namespace dreamweir::nn::fused {
namespace {

bool RequiresGradient(const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); }

struct Closure : torch::CustomClassHolder {
  TensorList outputs;
  std::vector<size_t> tracked;  // The inputs that require a gradient.
  Backward backward;
};

struct Recorded : torch::autograd::Function<Recorded> {
  static TensorList forward(torch::autograd::AutogradContext* context, at::TensorList /*inputs*/,
                            const c10::intrusive_ptr<Closure>& closure) {
    context->saved_data["closure"] = c10::IValue::make_capsule(closure);
    return std::exchange(closure->outputs, {});
  }

  static TensorList backward(torch::autograd::AutogradContext* context, TensorList gradients) {
    auto& closure = static_cast<Closure&>(*context->saved_data.at("closure").toCapsule());
    TORCH_CHECK(closure.backward, "a fused operation was differentiated twice");
    for (Tensor& gradient : gradients) gradient = gradient.contiguous();
    const TensorList all = std::exchange(closure.backward, nullptr)(gradients);
    TensorList tracked;
    for (const size_t index : closure.tracked) tracked.push_back(all[index]);
    tracked.emplace_back();  // For the closure.
    return tracked;
  }
};

}  // namespace

bool NeedsGradient(const TensorList& inputs) {
  return torch::GradMode::is_enabled() && std::ranges::any_of(inputs, RequiresGradient);
}

TensorList Record(const TensorList& inputs, const TensorList& outputs, Backward backward) {
  if (!NeedsGradient(inputs)) return outputs;
  const auto closure = c10::make_intrusive<Closure>();
  closure->backward = std::move(backward);
  // New handles on the same memory: `backward` may hold the old ones, and must not hold its node.
  for (const Tensor& output : outputs) closure->outputs.push_back(output.variable_data());
  TensorList tracked;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!RequiresGradient(inputs[i])) continue;
    closure->tracked.push_back(i);
    tracked.push_back(inputs[i]);
  }
  return Recorded::apply(at::TensorList(tracked), closure);
}

}  // namespace dreamweir::nn::fused
