// Helpers for maps of named tensors, and conversions between tensors and arrays.
#pragma once

#include <absl/status/status.h>
#include <torch/types.h>

#include <functional>
#include <map>
#include <string>

#include "common/data/array.h"

namespace dreamweir {

using torch::Tensor;
using Tensors = std::map<std::string, Tensor, std::less<>>;

namespace nn {

torch::ScalarType ToScalarType(DType dtype);

// Concatenates `parts` along the last axis. A single part is returned without a copy.
inline Tensor Join(const std::vector<Tensor>& parts) {
  return parts.size() == 1 ? parts[0] : torch::cat(parts, -1);
}

// These convert between [count, height, width, channels] and LibTorch's
// [count, channels, height, width]. They return views, which LibTorch recognizes as its
// channels-last memory format.
inline Tensor ChannelsFirst(const Tensor& x) { return x.permute({0, 3, 1, 2}); }
inline Tensor ChannelsLast(const Tensor& x) { return x.permute({0, 2, 3, 1}); }

// Returns a tensor on the memory of `array`. The array must outlive the tensor, and the tensor must
// not be written to.
Tensor View(const Array& array);

// Both conversions copy the data.
Tensors ToTensors(const Arrays& arrays, torch::Device device = torch::kCPU);
Arrays ToArrays(const Tensors& tensors);

// Returns detached copies. An undefined tensor stays undefined.
Tensor Clone(const Tensor& tensor);
Tensors Clone(Tensors tensors);
// Returns the entries at `indices` along the first axis of each tensor.
Tensors Select(Tensors tensors, const Tensor& indices);
// Overwrites each target with the source of the same name.
void CopyInto(const Tensors& targets, const Tensors& sources);
// Does what CopyInto() does unless `keep`, a boolean scalar on the tensors' device, is true.
void CopyIntoUnless(const Tensor& keep, const Tensors& targets, const Tensors& sources);

// Overwrites each of `tensors` with the array of the same name, and ignores other arrays. If an
// array is missing or has another shape or dtype, returns an error that names it and changes
// nothing.
absl::Status Load(const Arrays& arrays, const Tensors& tensors);
// Does what Load() does, but also fails on an extra array that belongs to one of the networks in
// `tensors`. The part of a name before its first dot identifies the network.
absl::Status LoadWhole(const Arrays& arrays, const Tensors& tensors);

}  // namespace nn
}  // namespace dreamweir
