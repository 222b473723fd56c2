#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// What follows a hidden layer's product.
enum class Activation { kRmsNormSilu, kLayerNormSilu, kElu, kRelu, kTanh };

// What the variance of a layer's initial weights is divided by: its inputs, or the mean of its
// inputs and its outputs.
enum class Fan { kIn, kAverage };

// Makes trainable tensors, named like paths, and enters them in a map. A tensor's initial values
// depend only on the seed and its name.
class Scope {
 public:
  Scope(Tensors& parameters, uint64_t seed, torch::Device device = torch::kCPU,
        bool bfloat16 = false)
      : parameters_(&parameters), seed_(seed), device_(device), bfloat16_(bfloat16) {}

  Scope operator/(std::string_view name) const;
  Scope operator/(int64_t index) const { return *this / std::to_string(index); }

  // From here on, names are joined by dots, as PyTorch's modules do it.
  Scope Dotted() const;
  Scope With(Activation activation) const;
  Scope With(Fan fan) const;
  // Makes nothing, but gives the tensors of the same names again, as constants on the same memory.
  // Gradients then pass through a network without reaching its weights.
  Scope Frozen() const;

  // All that this scope and its relatives have made.
  const Tensors& parameters() const { return *parameters_; }
  torch::Device device() const { return device_; }
  // Whether layers round their operands to bfloat16. Parameters are float32 regardless.
  bool bfloat16() const { return bfloat16_; }
  Activation activation() const { return activation_; }

  // Normal, truncated at two deviations, with variance gain² / fan_in. With Fan::kAverage,
  // `shape` must have the inputs and the outputs at its two ends.
  Tensor Random(std::string_view name, torch::IntArrayRef shape, int64_t fan_in,
                double gain = 1) const;
  Tensor Constant(std::string_view name, int64_t size, double value) const;

 private:
  Tensor Add(std::string_view name, const Tensor& values) const;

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
// an optimizer or an all-reduce takes them in one pass. The tensors stay valid, as views.
class FlatParameters {
 public:
  explicit FlatParameters(Tensors parameters);

  const Tensors& named() const { return parameters_; }
  const Tensor& values() const { return values_; }
  const Tensor& gradients() const { return gradients_; }

  // Cuts a buffer shaped like values() into a view for each parameter.
  Tensors Split(const Tensor& flat) const;
  // Those whose names begin with `prefix`, on the same memory. There must be one.
  FlatParameters Part(std::string_view prefix) const;

 private:
  Tensors parameters_;
  Tensor values_;
  Tensor gradients_;
};

int64_t CountElements(const Tensors& tensors);

}  // namespace dreamweir::nn
