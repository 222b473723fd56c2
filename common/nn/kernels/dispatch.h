// Chooses between fused kernels and the equivalent plain LibTorch operations, and between vector
// instruction sets.
#pragma once

#include <ATen/Parallel.h>
#include <torch/types.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "common/nn/kernels/compiler.h"

namespace dreamweir::nn::fused {

// Selects the implementation of the fused operations. A processor that supports one path supports
// all earlier ones. For GPU tensors, every path but kPlain means the GPU kernels. kGpuOnHost runs
// those kernels on CPU tensors too, for tests.
enum class Path { kPlain, kGpuOnHost, kPortable, kAvx2, kAvx512 };

Path BestPath();
Path CurrentPath();
std::string_view PathName(Path path);

// Sets the path of the whole process. Throws if `path` is above BestPath().
void SetPath(Path path);

// Returns whether an operation on `input` should use the CPU's fused kernels.
inline bool Handles(const torch::Tensor& input) {
  return CurrentPath() >= Path::kPortable && input.is_cpu() &&
         input.scalar_type() == torch::kFloat32;
}

// Returns whether the current path has instructions for products of bfloat16 operands.
bool HasBfloat16Products();

// Does what Handles() does, for an operation with matrix products whose operands may be `bfloat16`.
inline bool Handles(const torch::Tensor& input, bool bfloat16) {
  return Handles(input) && (!bfloat16 || HasBfloat16Products());
}

namespace internal {

template <typename Kernel>
DW_AVX512 void RunAvx512(int64_t begin, int64_t end, Kernel kernel) {
  for (int64_t row = begin; row < end; ++row) kernel(row);
}

template <typename Kernel>
DW_AVX2 void RunAvx2(int64_t begin, int64_t end, Kernel kernel) {
  for (int64_t row = begin; row < end; ++row) kernel(row);
}

}  // namespace internal

// Does `sum += term` in a vectorized loop. Without it, the lanes' sums would be added one after
// another at the loop's end, which for a short row takes longer than the loop.
DW_INLINE inline void Accumulate(float& sum, float term) {
#ifdef __clang__
#pragma clang fp reassociate(on)
#endif
  sum += term;
}

// Calls `body(i)`, a DW_INLINE lambda, for each i in [begin, end), in a DW_VECTORIZE loop. Only the
// last few iterations use masks, because an AVX2 masked store is very slow on AMD processors.
template <typename Body>
DW_INLINE inline void ForLanes(int64_t begin, int64_t end, Body body) {
  const int64_t whole = (end - begin) & ~int64_t{15};
  DW_VECTORIZE_WHOLE
  for (int64_t i = 0; i < whole; ++i) body(begin + i);
  DW_VECTORIZE
  for (int64_t i = begin + whole; i < end; ++i) body(i);
}

// Does what ForLanes() does over [0, count), for a slow `body`, such as one with an exponential.
template <typename Body>
DW_INLINE inline void ForSlowLanes(int64_t count, Body body) {
  const int64_t wide = count & ~int64_t{31};
  DW_VECTORIZE_WIDE
  for (int64_t i = 0; i < wide; ++i) body(i);
  ForLanes(wide, count, body);
}

// Calls `kernel(row)`, a DW_INLINE lambda, for the rows in [begin, end) on this thread.
template <typename Kernel>
void ForRowsInOrder(int64_t begin, int64_t end, Kernel kernel) {
  switch (CurrentPath()) {
    case Path::kAvx512:
      return internal::RunAvx512(begin, end, kernel);
    case Path::kAvx2:
      return internal::RunAvx2(begin, end, kernel);
    default:
      for (int64_t row = begin; row < end; ++row) kernel(row);
  }
}

// Returns the fewest rows of `width` elements that are worth a thread.
inline int64_t Grain(int64_t width) { return std::max<int64_t>(1, 32768 / width); }

// Calls `kernel(row)` for `rows` independent rows of `width` elements, on all threads.
template <typename Kernel>
void ForRows(int64_t rows, int64_t width, Kernel kernel) {
  at::parallel_for(0, rows, Grain(width),
                   [&](int64_t begin, int64_t end) { ForRowsInOrder(begin, end, kernel); });
}

}  // namespace dreamweir::nn::fused
