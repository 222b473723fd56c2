// Runs the kernels with a thread block for a team: on a GPU, or through a shim on the CPU.
#include <algorithm>

#include "common/nn/kernels/cuda/kernels.h"

#ifdef __CUDACC__
#include <cuda_runtime.h>
#else
#include "common/nn/kernels/cuda/cuda_shim.h"
#endif

namespace dreamweir::nn::gpu {
namespace {

#ifndef __CUDACC__
using namespace shim;  // NOLINT(google-build-using-namespace)
#endif

constexpr int kWarp = 32;
constexpr int kMostLanes = 512;
constexpr int kItemsInBlock = 128;  // Of a kernel without a team.
constexpr int64_t kMostBlocks = 1 << 20;

struct Block {
  __device__ int lane() const { return static_cast<int>(threadIdx.x); }
  __device__ int lanes() const { return static_cast<int>(blockDim.x); }
  __device__ float Sum(float x) const {
    return Reduce(x, [](float a, float b) { return a + b; });
  }
  __device__ float Max(float x) const {
    return Reduce(x, [](float a, float b) { return fmaxf(a, b); });
  }

  // Every lane gets the same bits. A block is a whole number of warps.
  template <typename Combine>
  __device__ float Reduce(float x, Combine combine) const {
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      x = combine(x, __shfl_xor_sync(0xffffffff, x, distance));
    }
    if (lanes() == kWarp) return x;
    __shared__ float of_warps[kMostLanes / kWarp];
    if (lane() % kWarp == 0) of_warps[lane() / kWarp] = x;
    __syncthreads();
    x = of_warps[0];
    for (int warp = 1; warp < lanes() / kWarp; ++warp) x = combine(x, of_warps[warp]);
    __syncthreads();  // Before the next call writes.
    return x;
  }
};

template <typename Kernel>
__global__ void __launch_bounds__(kMostLanes) Run(const Kernel kernel, int64_t items) {
  if constexpr (kTakesTeam<Kernel>) {
    for (int64_t item = blockIdx.x; item < items; item += gridDim.x) kernel(item, Block());
  } else {
    const int64_t all = int64_t{gridDim.x} * blockDim.x;
    for (int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; item < items; item += all)
      kernel(item);
  }
}

template <typename Kernel>
auto Launch(const Kernel& kernel, int64_t items, int64_t width, cudaStream_t stream) {
  int lanes = kTakesTeam<Kernel> ? kWarp : kItemsInBlock;
  while (kTakesTeam<Kernel> && lanes < kMostLanes && lanes * 8 < width) lanes *= 2;
  const int64_t blocks = kTakesTeam<Kernel> ? items : (items + lanes - 1) / lanes;
  cudaLaunchConfig_t config{};
  config.gridDim.x = static_cast<unsigned>(std::min(blocks, kMostBlocks));
  config.blockDim.x = lanes;
  config.stream = stream;
  return cudaLaunchKernelEx(&config, Run<Kernel>, kernel, items);
}

}  // namespace

#ifdef __CUDACC__
const char* LaunchOnStream(const AnyKernel& kernel, int64_t items, int64_t width, void* stream) {
  const cudaError_t error = std::visit(
      [&](const auto& one) { return Launch(one, items, width, static_cast<cudaStream_t>(stream)); },
      kernel);
  if (error == cudaSuccess) return nullptr;
  cudaGetLastError();  // Clears it.
  return cudaGetErrorString(error);
}
#else
void LaunchOnHost(const AnyKernel& kernel, int64_t items, int64_t width) {
  std::visit([&](const auto& one) { Launch(one, items, width, nullptr); }, kernel);
}
#endif

}  // namespace dreamweir::nn::gpu
