#include "common/nn/core/tensors.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/nn/core/streams.h"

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
  if (!tensors.empty()) AwaitRanks(tensors.begin()->second.device());
  Arrays arrays;
  for (const auto& [name, tensor] : tensors)
    View(arrays[name] = Array(TypeOf(tensor))).copy_(tensor);
  return arrays;
}

Tensor Clone(const Tensor& tensor) { return tensor.defined() ? tensor.detach().clone() : tensor; }

Tensors Clone(Tensors tensors) {
  for (auto& [name, tensor] : tensors) tensor = Clone(tensor);
  return tensors;
}

Tensors Select(Tensors tensors, const Tensor& indices) {
  for (auto& [name, tensor] : tensors) tensor = tensor.index_select(0, indices);
  return tensors;
}

void CopyInto(const Tensors& targets, const Tensors& sources) {
  for (const auto& [name, target] : targets) target.copy_(sources.at(name));
}

void CopyIntoUnless(const Tensor& keep, const Tensors& targets, const Tensors& sources) {
  for (const auto& [name, target] : targets)
    target.copy_(torch::where(keep, target, sources.at(name)));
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

absl::Status LoadWhole(const Arrays& arrays, const Tensors& tensors) {
  for (const auto& [name, array] : arrays) {
    const std::string network = name.substr(0, name.find('.')) + ".";
    const auto relative = tensors.lower_bound(network);
    if (relative != tensors.end() && relative->first.starts_with(network) &&
        !tensors.contains(name))
      return InvalidArgument("the weights have ", name, ", which the model has not");
  }
  return Load(arrays, tensors);
}

}  // namespace dreamweir::nn
