#pragma once

#include "common/nn/core/tensors.h"
#include "common/nn/kernels/cuda/kernels.h"

namespace dreamweir::nn::gpu {

// Runs `kernel` for each of `items`. On a GPU it uses the current stream. On the CPU it uses a
// fibre for each lane, which is slow and meant for tests. `width` is roughly how many elements a
// team shares.
void Launch(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel);

// Returns a pointer to a tensor's data, for a kernel. Throws unless the tensor is contiguous.
template <typename T = float>
T* Data(const Tensor& tensor) {
  TORCH_CHECK(tensor.is_contiguous(), "a kernel was given a strided tensor");
  if constexpr (std::is_class_v<T>) {
    return static_cast<T*>(tensor.data_ptr());
  } else {
    return tensor.data_ptr<T>();
  }
}

inline Values ValuesOf(const Tensor& tensor) {
  if (tensor.scalar_type() == torch::kBFloat16) return {Data<c10::BFloat16>(tensor), true};
  return {Data(tensor), false};
}

}  // namespace dreamweir::nn::gpu
