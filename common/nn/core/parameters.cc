#include "common/nn/core/parameters.h"

#include <ATen/CPUGeneratorImpl.h>
#include <absl/strings/str_cat.h>

#include <cmath>
#include <numbers>

#include "common/base/seeds.h"

namespace dreamweir::nn {
namespace {

// Each parameter starts on a cache line, where vector loads are fastest.
int64_t Padded(int64_t elements) { return (elements + 15) / 16 * 16; }

}  // namespace

Scope Scope::operator/(std::string_view name) const {
  Scope inner = *this;
  absl::StrAppend(&inner.prefix_, name, separator_);
  return inner;
}

Scope Scope::Dotted() const {
  Scope dotted = *this;
  dotted.separator_ = ".";
  return dotted;
}

Scope Scope::With(Activation activation) const {
  Scope other = *this;
  other.activation_ = activation;
  return other;
}

Scope Scope::With(Fan fan) const {
  Scope other = *this;
  other.fan_ = fan;
  return other;
}

Scope Scope::Frozen() const {
  Scope frozen = *this;
  frozen.frozen_ = true;
  return frozen;
}

Tensor Scope::Random(std::string_view name, torch::IntArrayRef shape, int64_t fan_in,
                     double gain) const {
  if (frozen_) return Add(name, {});
  if (device_.is_meta()) return Add(name, torch::empty(shape, device_));
  constexpr double kUndoTruncation = 1.1368;
  const double bound = std::erf(std::numbers::sqrt2);  // 2 Φ(2) - 1
  const Tensor uniform = torch::empty(shape).uniform_(
      -bound, bound, at::detail::createCPUGenerator(DeriveSeed(seed_, prefix_, name)));
  const int64_t both_fans = uniform.numel() / shape.front() + uniform.numel() / shape.back();
  const double fan = static_cast<double>(fan_ == Fan::kIn ? 2 * fan_in : both_fans) / 2;
  return Add(name,
             uniform.erfinv_().mul_(std::numbers::sqrt2 * kUndoTruncation * gain / std::sqrt(fan)));
}

Tensor Scope::Constant(std::string_view name, int64_t size, double value) const {
  return Add(name, torch::full({size}, value, torch::kFloat32));
}

Tensor Scope::Copy(std::string_view name, const Tensor& values, bool trainable) const {
  return Add(name, frozen_ ? values : values.clone(), trainable);
}

Tensor Scope::Add(std::string_view name, const Tensor& values, bool trainable) const {
  if (frozen_) return parameters_->at(absl::StrCat(prefix_, name)).detach();
  const auto [entry, added] = parameters_->emplace(absl::StrCat(prefix_, name),
                                                   values.to(device_).requires_grad_(trainable));
  TORCH_CHECK(added, "two parameters are named ", entry->first);
  return entry->second;
}

FlatParameters::FlatParameters(Tensors parameters) : parameters_(std::move(parameters)) {
  std::erase_if(parameters_, [](const auto& one) { return !one.second.requires_grad(); });
  TORCH_CHECK(!parameters_.empty(), "there is no parameter to train");
  int64_t size = 0;
  for (const auto& [name, parameter] : parameters_) size += Padded(parameter.numel());
  values_ = torch::zeros({size}, parameters_.begin()->second.options());
  gradients_ = torch::zeros_like(values_);

  const torch::NoGradGuard no_grad;
  const Tensors values = Split(values_);
  const Tensors gradients = Split(gradients_);
  for (const auto& [name, parameter] : parameters_) {
    parameter.set_data(values.at(name).copy_(parameter));
    parameter.mutable_grad() = gradients.at(name);
  }
}

Tensors FlatParameters::Split(const Tensor& flat) const {
  Tensors views;
  int64_t offset = 0;
  for (const auto& [name, parameter] : parameters_) {
    views[name] = flat.narrow(0, offset, parameter.numel()).view(parameter.sizes());
    offset += Padded(parameter.numel());
  }
  return views;
}

FlatParameters FlatParameters::Part(std::string_view prefix) const {
  FlatParameters part = *this;
  std::erase_if(part.parameters_, [&](const auto& one) { return !one.first.starts_with(prefix); });
  const int64_t first = part.parameters_.begin()->second.storage_offset();
  const Tensor& last = part.parameters_.rbegin()->second;
  const int64_t end = last.storage_offset() + Padded(last.numel());
  part.values_ = values_.slice(0, first, end);
  part.gradients_ = gradients_.slice(0, first, end);
  return part;
}

int64_t CountElements(const Tensors& tensors) {
  int64_t count = 0;
  for (const auto& [name, tensor] : tensors) count += tensor.numel();
  return count;
}

}  // namespace dreamweir::nn
