#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAGraph.h>
#include <absl/strings/escaping.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_runtime_api.h>
#include <torch/version.h>

#include <cstdlib>

#ifndef USE_C10D_NCCL
#define USE_C10D_NCCL
#endif
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "common/base/status.h"
#include "common/nn/kernels/cuda/fake/fake.h"
#include "common/nn/kernels/cuda/runtime.h"

namespace dreamweir::nn::gpu {
namespace {

std::string VersionName(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

// The newest CUDA that the driver supports; 0 if there is no driver.
int DriverVersion() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

std::string WhyNoGpu(cudaError_t error) {
  if (DriverVersion() == 0) return "no NVIDIA driver was found (a container needs --gpus)";
  if (error == cudaErrorInsufficientDriver) {
    return absl::StrCat("the NVIDIA driver supports CUDA ", VersionName(DriverVersion()),
                        ", and this build needs ", VersionName(CUDART_VERSION));
  }
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
  return absl::StrCat(
      error == cudaSuccess ? "there is no GPU" : cudaGetErrorString(error),
      visible == nullptr ? "" : absl::StrCat(" (CUDA_VISIBLE_DEVICES is \"", visible, "\")"));
}

class CudaGraphRecorder final : public GraphRecorder {
 public:
  void Begin() override {
    // Graphs allocate from a pool of their own, beside which eager updates' memory would lie idle.
    if (!std::exchange(begun_, true)) c10::cuda::CUDACachingAllocator::emptyCache();
    graph_ = std::make_shared<at::cuda::CUDAGraph>();
    // Other threads, NCCL's watchdog among them, go on calling CUDA meanwhile.
    graph_->capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
  }

  std::function<void()> End() override {
    // The pool lasts as long as any of its graphs, so this object must not keep one.
    const auto graph = std::exchange(graph_, nullptr);
    try {
      graph->capture_end();
    } catch (const std::exception&) {
      LeavePool();
      throw;
    }
    return [graph] { graph->replay(); };
  }

 private:
  // After an invalid capture, LibTorch's allocator still takes it to be under way, and would never
  // again free memory that two streams have used.
  void LeavePool() const {
    cudaGetLastError();  // Clears it.
    // This throws if the capture failed later, when the allocator had been told.
    CatchExceptions([&] {
      c10::cuda::CUDACachingAllocator::endAllocateToPool(c10::cuda::current_device(), pool_);
      c10::cuda::CUDACachingAllocator::releasePool(c10::cuda::current_device(), pool_);
#if TORCH_VERSION_MINOR >= 11  // From then on, pinned memory has such pools too.
      at::getHostAllocator(at::kCUDA)->end_allocate_to_pool(pool_);
      at::getHostAllocator(at::kCUDA)->release_pool(pool_);
#endif
      return absl::OkStatus();
    }).IgnoreError();
  }

  bool begun_ = false;
  at::cuda::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  std::shared_ptr<at::cuda::CUDAGraph> graph_;
};

}  // namespace

absl::StatusOr<std::vector<Gpu>> ListGpus() {
  int count = 0;
  cudaError_t error = cudaGetDeviceCount(&count);
  std::vector<Gpu> gpus;
  for (int index = 0; error == cudaSuccess && index < count; ++index) {
    cudaDeviceProp properties{};
    error = cudaGetDeviceProperties(&properties, index);
    gpus.push_back({properties.name,
                    absl::BytesToHexString({properties.uuid.bytes, sizeof(properties.uuid.bytes)}),
                    static_cast<int64_t>(properties.totalGlobalMem), properties.major,
                    properties.minor});
  }
  if (error == cudaSuccess && count > 0) return gpus;
  cudaGetLastError();  // Clears it.
  return absl::FailedPreconditionError(WhyNoGpu(error));
}

std::string Versions() {
  return absl::StrCat("built for CUDA ", VersionName(CUDART_VERSION), " with NCCL ", NCCL_MAJOR,
                      ".", NCCL_MINOR, "; ",
                      DriverVersion() == 0
                          ? "no driver"
                          : "the driver supports CUDA " + VersionName(DriverVersion()));
}

void Use(torch::Device device) {
  C10_CUDA_CHECK(cudaSetDevice(device.index()));
  // By default a thread that waits for the GPU spins, on a core that actors could use.
  C10_CUDA_CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  at::globalContext().lazyInitDevice(at::kCUDA);
  at::globalContext().setBenchmarkCuDNN(true);   // Shapes never change.
  at::globalContext().setAllowTF32CuDNN(false);  // float32 is to mean float32.
  at::globalContext().setAllowTF32CuBLAS(false);
  c10::cuda::setCurrentCUDAStream(
      c10::cuda::getStreamFromPool(/*isHighPriority=*/false, device.index()));
}

int64_t HeldBytes(torch::Device device) {
  return c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).reserved_bytes[0].current;
}

void LaunchOnGpu(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel) {
  const c10::cuda::CUDAGuard guard(device);
  const char* error =
      LaunchOnStream(kernel, items, width, c10::cuda::getCurrentCUDAStream().stream());
  TORCH_CHECK(error == nullptr, "cannot launch a kernel: ", error);
}

std::unique_ptr<GraphRecorder> MakeGraphRecorder() { return std::make_unique<CudaGraphRecorder>(); }

c10::intrusive_ptr<c10d::Backend> MakeNccl(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                           int size, absl::Duration timeout) {
  // On NCCL's own high-priority streams, which are also never the pooled ones that we compute on.
  const auto options = c10d::ProcessGroupNCCL::Options::create(/*is_high_priority_stream=*/true);
  // At this time-out nothing throws: LibTorch's watchdog waits for a dump, by default for a minute,
  // and aborts the process. So it comes after that of our own waits, which report the cause.
  options->timeout = absl::ToChronoMilliseconds(timeout + absl::Seconds(10));
  setenv("TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC", "500", /*replace=*/0);
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
}

void fake::Stall(bool /*is_stalled*/) {}

absl::Status fake::ComputeOnlyShapes(std::function<void(const Launch&)> /*observer*/) {
  return absl::FailedPreconditionError(
      "only a build without CUDA has the fake GPU that counts launches; on a real one, use "
      "dreamweir bench learner --kernels");
}

}  // namespace dreamweir::nn::gpu
