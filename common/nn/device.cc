#include "common/nn/device.h"

#include <ATen/Parallel.h>
#include <torch/cuda.h>

#include "common/base/process.h"
#include "common/nn/fused/dispatch.h"

namespace dreamweir::nn {

absl::StatusOr<torch::Device> ChooseDevice(std::string_view setting, int rank) {
  if (setting != "cpu" && torch::cuda::is_available()) {
    return torch::Device(torch::kCUDA,
                         static_cast<torch::DeviceIndex>(rank % torch::cuda::device_count()));
  }
  if (setting != "cuda") return torch::Device(torch::kCPU);
  return absl::FailedPreconditionError(
      at::globalContext().hasCUDA()
          ? "learners.device is cuda, but no usable GPU was found"
          : "learners.device is cuda, but this build of Dreamweir has no CUDA; use cpu or auto");
}

void PrepareForCompute(int threads, bool fused) {
  fused::SetPath(fused ? fused::BestPath() : fused::Path::kPlain);
  KeepFreedMemory();
  // The tails of a softmax reach denormal numbers, on which a CPU is a hundred times slower.
  // Threads that OpenMP starts later inherit this.
  at::globalContext().setFlushDenormal(true);
  at::set_num_threads(threads);
}

}  // namespace dreamweir::nn
