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

// Shares the memory of `array`, which must outlive the result and must not be written through it.
Tensor View(const Array& array);

// Copies.
Tensors ToTensors(const Arrays& arrays, torch::Device device = torch::kCPU);
Arrays ToArrays(const Tensors& tensors);

// Overwrites each of `tensors` with the array of its name. If one is missing or has another shape,
// says which and changes nothing. Other arrays are ignored.
absl::Status Load(const Arrays& arrays, const Tensors& tensors);

}  // namespace nn
}  // namespace dreamweir
