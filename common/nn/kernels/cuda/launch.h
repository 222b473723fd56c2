#pragma once

#include "common/nn/distributions/categorical.h"
#include "common/nn/kernels/cuda/kernels.h"
#include "common/nn/layers/layer.h"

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

// Returns the rows of a contiguous tensor, or of a matrix whose rows are. An undefined tensor gives
// an operand that is left out.
inline Rows RowsOf(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const bool is_bfloat16 = tensor.scalar_type() == torch::kBFloat16;
  TORCH_CHECK(is_bfloat16 || tensor.scalar_type() == torch::kFloat32, "a kernel was given ",
              tensor.scalar_type());
  if (tensor.dim() == 1 && tensor.is_contiguous()) return {tensor.data_ptr(), is_bfloat16, 0};
  if (tensor.is_contiguous()) return {tensor.data_ptr(), is_bfloat16, tensor.size(-1)};
  TORCH_CHECK(tensor.dim() == 2 && (tensor.stride(1) == 1 || tensor.size(1) == 1),
              "a kernel was given strided rows");
  return {tensor.data_ptr(), is_bfloat16, tensor.stride(0)};
}

inline LatentRows LatentsOf(const Categoricals& shape, const Tensor& logits) {
  return {Data(logits), shape.variables, shape.classes, static_cast<float>(shape.unimix)};
}

// `projected` is the product of the `gates` layer.
inline CellRows GruRowsOf(const Layer& gates, const Tensor& projected, const Tensor& before,
                          Keep keep) {
  return {RowsOf(projected), RowsOf(gates.bias),
          RowsOf(before),    keep,
          before.size(-1),   before.size(-1) / gates.blocks};
}

// These describe step `t` of a scan. `keep` is [T, B], and `steps` and `own` are [T, B, ...].
inline Keep KeepAt(const Tensor& keep, int64_t t) { return {Data(keep) + t * keep.size(1)}; }
inline Carry CarryTo(const Tensor& steps, const Tensor& keep, int64_t t) {
  return t < keep.size(0) ? Carry{RowsOf(steps[t]), KeepAt(keep, t)} : Carry();
}
inline StepGradient GradientAt(int64_t t, const Tensor& keep, const Tensor& own, const Tensor& more,
                               const Tensor& later, const Tensor& later_product) {
  if (t + 1 == keep.size(0)) return {RowsOf(own[t]), RowsOf(more)};
  return {RowsOf(own[t]), RowsOf(more), RowsOf(later), RowsOf(later_product), KeepAt(keep, t + 1)};
}

}  // namespace dreamweir::nn::gpu
