#include "common/agents/dreamer/training/optimizer.h"

namespace dreamweir::agents::dreamer {
namespace {

// Renames the parameters so that each Adam's are contiguous in the flat buffer.
Tensors ByGroup(const Tensors& parameters) {
  Tensors grouped;
  for (const auto& [name, parameter] : parameters) {
    const bool behaves = name.starts_with("actor/") || name.starts_with("critic/");
    grouped[behaves ? name : "model/" + name] = parameter;
  }
  return grouped;
}

}  // namespace

Optimizer::Optimizer(const Recipe& recipe, const Tensors& parameters, nn::Collective& ranks,
                     int64_t bucket_bytes)
    : flat_(recipe.laprop ? parameters : ByGroup(parameters)),
      averager_(flat_, ranks, bucket_bytes) {
  if (recipe.laprop) {
    state_ = laprop_.emplace(*recipe.laprop, flat_).state();
    return;
  }
  const auto add = [&](const std::string& group, const v1::AdamSpec& spec) {
    const nn::Adam& adam = adams_.try_emplace(group, spec, flat_.Part(group)).first->second;
    for (const auto& [name, tensor] : adam.state())
      state_[name == "optimizer/steps" ? "optimizer/" + group + "steps" : name] = tensor;
  };
  add("model/", recipe.adams.model());
  if (recipe.planner) return;
  add("actor/", recipe.adams.actor());
  add("critic/", recipe.adams.critic());
}

Tensor Optimizer::Step(const Tensor& loss) {
  averager_.Backward(loss);
  if (laprop_) return laprop_->Step();
  Tensor norm = flat_.gradients().norm();
  flat_.gradients().add_(0 * norm);  // If one Adam must skip the step, all do.
  for (auto& [group, adam] : adams_) adam.Step();
  return norm;
}

}  // namespace dreamweir::agents::dreamer
