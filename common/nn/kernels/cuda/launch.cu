// Runs the kernels on a GPU, or through a shim on the CPU.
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
constexpr int kSharedThreads = 128;  // A block has so many if it has several teams.
constexpr int64_t kMostBlocks = 1 << 20;

// Is a whole block, or a power of two of a warp's threads. A block then has several teams, which
// may part ways.
struct Team {
  __device__ int lane() const { return static_cast<int>(threadIdx.x) % size; }
  __device__ int lanes() const { return size; }
  __device__ float Sum(float x) const {
    return Reduce(x, [](float a, float b) { return a + b; });
  }
  __device__ float Max(float x) const {
    return Reduce(x, [](float a, float b) { return fmaxf(a, b); });
  }

  // Every lane gets the same bits.
  template <typename Combine>
  __device__ float Reduce(float x, Combine combine) const {
    const int in_warp = size < kWarp ? size : kWarp;
    const unsigned mask = (~0u >> (kWarp - in_warp)) << (threadIdx.x % kWarp / in_warp * in_warp);
    for (int distance = in_warp / 2; distance > 0; distance /= 2) {
      x = combine(x, __shfl_xor_sync(mask, x, distance));
    }
    if (size <= kWarp) return x;
    __shared__ float of_warps[kMostLanes / kWarp];
    if (lane() % kWarp == 0) of_warps[lane() / kWarp] = x;
    __syncthreads();
    x = of_warps[0];
    for (int warp = 1; warp < size / kWarp; ++warp) x = combine(x, of_warps[warp]);
    __syncthreads();  // Before the next call writes.
    return x;
  }

  int size;
};

template <typename Kernel>
__global__ void __launch_bounds__(kMostLanes) Run(const Kernel kernel, int64_t items, int lanes) {
  const int64_t teams = blockDim.x / lanes;
  for (int64_t item = blockIdx.x * teams + threadIdx.x / lanes; item < items;
       item += gridDim.x * teams) {
    if constexpr (kTakesTeam<Kernel>) {
      kernel(item, Team{lanes});
    } else {
      kernel(item);
    }
  }
}

template <typename Kernel>
auto Launch(const Kernel& kernel, int64_t items, int64_t width, cudaStream_t stream) {
  int lanes = 1;
  while (kTakesTeam<Kernel> && lanes < kMostLanes && lanes * kPack < width) lanes *= 2;
  const int teams = lanes > kWarp ? 1 : kSharedThreads / lanes;
  cudaLaunchConfig_t config{};
  config.gridDim.x = static_cast<unsigned>(std::min((items + teams - 1) / teams, kMostBlocks));
  config.blockDim.x = teams * lanes;
  config.stream = stream;
  return cudaLaunchKernelEx(&config, Run<Kernel>, kernel, items, lanes);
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
