// Emulates on the CPU as much of CUDA as launch.cu uses. Each thread of a block is a fibre, which
// runs until its next shuffle or barrier. A warp runs as far ahead of the next as barriers allow,
// so a missing barrier gives wrong values. A launch throws if the threads of a block diverge at a
// barrier, or those of a mask at a shuffle.
#pragma once

#include <absl/functional/function_ref.h>

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.
#define __device__
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static thread_local

namespace dreamweir::nn::gpu::shim {

struct dim3 {
  unsigned x = 0;
};
using cudaStream_t = void*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream = nullptr;
};

inline thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

float __shfl_xor_sync(unsigned mask, float value, int distance);
void __syncthreads();

// Calls `thread` for each thread of each block.
void RunGrid(const cudaLaunchConfig_t& config, absl::FunctionRef<void()> thread);

template <typename Function, typename... Arguments>
int cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Function kernel,
                       const Arguments&... arguments) {
  RunGrid(*config, [&] { kernel(arguments...); });
  return 0;
}

}  // namespace dreamweir::nn::gpu::shim
// NOLINTEND(readability-identifier-naming)
