#include "common/nn/tensors.h"

#include <algorithm>

#include "common/base/status.h"

namespace dreamweir::nn {
namespace {

ArrayType TypeOf(const Tensor& tensor) {
  const DType* dtype = std::ranges::find(kDTypes, tensor.scalar_type(), ToScalarType);
  TORCH_CHECK(dtype != std::end(kDTypes), "an array cannot hold ", tensor.scalar_type());
  return {*dtype, tensor.sizes().vec()};
}

}  // namespace

torch::ScalarType ToScalarType(DType dtype) {
  constexpr torch::ScalarType kTypes[] = {torch::kUInt8,   torch::kInt32,   torch::kInt64,
                                          torch::kFloat16, torch::kFloat32, torch::kFloat64};
  return kTypes[static_cast<int>(dtype) - 1];
}

Tensor View(const Array& array) {
  return torch::from_blob(const_cast<char*>(array.bytes().data()), array.type().shape,
                          ToScalarType(array.type().dtype));
}

Tensors ToTensors(const Arrays& arrays, torch::Device device) {
  Tensors tensors;
  for (const auto& [name, array] : arrays) {
    tensors[name] = View(array).to(device, /*non_blocking=*/false, /*copy=*/true);
  }
  return tensors;
}

Arrays ToArrays(const Tensors& tensors) {
  const torch::NoGradGuard no_grad;
  Arrays arrays;
  for (const auto& [name, tensor] : tensors)
    View(arrays[name] = Array(TypeOf(tensor))).copy_(tensor);
  return arrays;
}

absl::Status Load(const Arrays& arrays, const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    const auto found = arrays.find(name);
    if (found == arrays.end()) return InvalidArgument("the weights have no ", name);
    if (found->second.type() != TypeOf(tensor)) {
      return InvalidArgument(name, " is ", found->second.type().ToString(), " in the weights but ",
                             TypeOf(tensor).ToString(), " in the model");
    }
  }
  const torch::NoGradGuard no_grad;
  for (const auto& [name, tensor] : tensors) tensor.copy_(View(arrays.at(name)));
  return absl::OkStatus();
}

}  // namespace dreamweir::nn
