#include "common/nn/kernels/cuda/launch.h"

#include "common/nn/kernels/cuda/runtime.h"

namespace dreamweir::nn::gpu {

void Launch(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel) {
  if (items == 0) return;
  device.is_cuda() ? LaunchOnGpu(device, items, width, kernel) : LaunchOnHost(kernel, items, width);
}

}  // namespace dreamweir::nn::gpu
