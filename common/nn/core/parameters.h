#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// Selects what follows a hidden layer's matrix product.
enum class Activation { kRmsNormSilu, kLayerNormSilu, kElu, kRelu, kTanh };

// Selects what the variance of a layer's initial weights is divided by: the fan-in, or the mean of
// the fan-in and the fan-out.
enum class Fan { kIn, kAverage };

// Creates trainable tensors with path-like names and adds them to a map, which must outlive the
// scope. A tensor's initial values depend only on the seed and its name. Creating the same name
// twice throws.
class Scope {
 public:
  Scope(Tensors& parameters, uint64_t seed, torch::Device device = torch::kCPU,
        bool bfloat16 = false)
      : parameters_(&parameters), seed_(seed), device_(device), bfloat16_(bfloat16) {}

  Scope operator/(std::string_view name) const;
  Scope operator/(int64_t index) const { return *this / std::to_string(index); }

  // Returns a scope that joins further names with dots, as PyTorch's modules do.
  Scope Dotted() const;
  Scope With(Activation activation) const;
  Scope With(Fan fan) const;
  // Returns a scope that creates nothing, but gives the existing tensors of the same names,
  // detached and on the same memory. Gradients pass through a network built from it without
  // reaching its weights.
  Scope Frozen() const;

  // Returns the whole map, including what related scopes have created.
  const Tensors& parameters() const { return *parameters_; }
  torch::Device device() const { return device_; }
  // Returns whether layers round their operands to bfloat16. Parameters are always float32.
  bool bfloat16() const { return bfloat16_; }
  Activation activation() const { return activation_; }

  // Creates a parameter from a normal distribution, truncated at two standard deviations, with
  // variance gain² / fan_in. With Fan::kAverage, the first and last axes of `shape` must be the
  // inputs and the outputs, in either order.
  Tensor Random(std::string_view name, torch::IntArrayRef shape, int64_t fan_in,
                double gain = 1) const;
  Tensor Constant(std::string_view name, int64_t size, double value) const;
  // Creates a weight from a copy of `values`. One that is not `trainable` is published and saved
  // like the others, but FlatParameters leaves it out, so no optimizer changes it.
  Tensor Copy(std::string_view name, const Tensor& values, bool trainable) const;

 private:
  Tensor Add(std::string_view name, const Tensor& values, bool trainable = true) const;

  Tensors* parameters_;
  uint64_t seed_;
  torch::Device device_;
  bool bfloat16_;
  bool frozen_ = false;
  Activation activation_ = Activation::kRmsNormSilu;
  Fan fan_ = Fan::kIn;
  std::string prefix_;
  std::string_view separator_ = "/";
};

// Moves parameters and their gradients into one buffer each, in the order of their names, so that
// an optimizer or an all-reduce takes them in one pass. The tensors stay valid, as views. Those
// that require no gradient are left out.
class FlatParameters {
 public:
  explicit FlatParameters(Tensors parameters);

  const Tensors& named() const { return parameters_; }
  const Tensor& values() const { return values_; }
  const Tensor& gradients() const { return gradients_; }

  // Splits a buffer shaped like values() into a view for each parameter.
  Tensors Split(const Tensor& flat) const;
  // Returns the parameters whose names begin with `prefix`, on the same memory. There must be at
  // least one.
  FlatParameters Part(std::string_view prefix) const;

 private:
  Tensors parameters_;
  Tensor values_;
  Tensor gradients_;
};

int64_t CountElements(const Tensors& tensors);

}  // namespace dreamweir::nn
