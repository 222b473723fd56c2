// Named tensors, and the way between them and arrays.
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

// Along the last axis, without copying a single part.
inline Tensor Join(const std::vector<Tensor>& parts) {
  return parts.size() == 1 ? parts[0] : torch::cat(parts, -1);
}

// Between [count, height, width, channels] and the order that LibTorch's functions take. Views
// only: it sees them as its channels-last format.
inline Tensor ChannelsFirst(const Tensor& x) { return x.permute({0, 3, 1, 2}); }
inline Tensor ChannelsLast(const Tensor& x) { return x.permute({0, 2, 3, 1}); }

// Shares the memory of `array`, which must outlive the result and must not be written through it.
Tensor View(const Array& array);

// Copies.
Tensors ToTensors(const Arrays& arrays, torch::Device device = torch::kCPU);
Arrays ToArrays(const Tensors& tensors);

// Copies without a gradient. An undefined tensor stays so.
Tensor Clone(const Tensor& tensor);
Tensors Clone(Tensors tensors);
// Those rows of each.
Tensors Select(Tensors tensors, const Tensor& indices);
// Overwrites each target with the source of its name.
void CopyInto(const Tensors& targets, const Tensors& sources);
// The same unless `keep`, a scalar on their device, is true.
void CopyIntoUnless(const Tensor& keep, const Tensors& targets, const Tensors& sources);

// Overwrites each of `tensors` with the array of its name. If one is missing or has another shape,
// says which and changes nothing. Other arrays are ignored.
absl::Status Load(const Arrays& arrays, const Tensors& tensors);
// The same, but it also refuses a further array of one of their networks, which is named by what
// comes before the first dot.
absl::Status LoadWhole(const Arrays& arrays, const Tensors& tensors);

}  // namespace nn
}  // namespace dreamweir
