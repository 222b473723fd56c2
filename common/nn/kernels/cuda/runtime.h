// All that needs CUDA's headers. A build without CUDA has no GPUs, or those of fake/fake.h.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <string>
#include <vector>

#include "common/nn/graphs/recording.h"
#include "common/nn/kernels/cuda/kernels.h"

namespace c10d {
class Backend;
class Store;
}  // namespace c10d

namespace dreamweir::nn::gpu {

struct Gpu {
  std::string name;
  std::string uuid;
  int64_t memory_bytes = 0;
  int major = 0, minor = 0;  // Its compute capability.
};

// At least one, by index. FailedPrecondition says why there is none.
absl::StatusOr<std::vector<Gpu>> ListGpus();

// Of CUDA, NCCL and the driver, in words.
std::string Versions();

// Makes `device` the calling thread's GPU, with a stream on which graphs can be captured.
void Use(torch::Device device);

void LaunchOnGpu(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel);

// Captures the calling thread's stream as CUDA graphs that share their memory.
std::unique_ptr<GraphRecorder> MakeGraphRecorder();

c10::intrusive_ptr<c10d::Backend> MakeNccl(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                           int size, absl::Duration timeout);

}  // namespace dreamweir::nn::gpu
