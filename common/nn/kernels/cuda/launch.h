#pragma once

#include "common/nn/core/tensors.h"
#include "common/nn/kernels/cuda/kernels.h"

namespace dreamweir::nn::gpu {

// Runs `kernel` for each of `items`: on a GPU's current stream, or on the CPU with a fibre for
// each lane, which is slow and meant for tests. `width` is about how many elements a team shares.
void Launch(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel);

// The memory of a contiguous tensor, as kernels take it.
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
