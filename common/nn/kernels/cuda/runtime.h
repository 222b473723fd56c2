// Declares everything whose implementation needs CUDA's headers. A build without CUDA has either no
// GPUs or the fake ones of fake/fake.h.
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
  int major = 0, minor = 0;  // These are its compute capability.
};

// Returns the visible GPUs in index order. If there is none, fails with a FailedPrecondition that
// says why.
absl::StatusOr<std::vector<Gpu>> ListGpus();

// Returns a text that describes the versions of CUDA, NCCL and the driver.
std::string Versions();

// Makes `device` the calling thread's GPU, with a stream on which graphs can be captured.
void Use(torch::Device device);

// Returns how much of the GPU's memory this process holds for tensors, including freed ones.
int64_t HeldBytes(torch::Device device);

void LaunchOnGpu(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel);

// Returns a recorder that captures the calling thread's stream as CUDA graphs, which share one
// memory pool.
std::unique_ptr<GraphRecorder> MakeGraphRecorder();

c10::intrusive_ptr<c10d::Backend> MakeNccl(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                           int size, absl::Duration timeout);

}  // namespace dreamweir::nn::gpu
