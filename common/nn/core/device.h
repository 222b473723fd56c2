// Where and how a process computes.
#pragma once

#include <absl/status/statusor.h>
#include <torch/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "common/base/process.h"
#include "common/nn/kernels/cuda/runtime.h"

namespace dreamweir::nn {

struct DeviceChoice {
  torch::Device device = torch::kCPU;
  std::string identity = "cpu";  // The same for two processes only if they share the GPU.
  std::string description;       // For people, with the reason if "auto" took the CPU.
};

// `key` is the setting's name, for messages, and `setting` its value. FailedPrecondition says why
// the GPU that it demands cannot be had.
absl::StatusOr<DeviceChoice> ChooseDevice(std::string_view key, std::string_view setting,
                                          GpuRequest wish,
                                          const absl::StatusOr<std::vector<gpu::Gpu>>& gpus);

// The same among this machine's GPUs. Makes the choice the calling thread's device.
absl::StatusOr<DeviceChoice> TakeDevice(std::string_view key, std::string_view setting,
                                        GpuRequest wish);

// Refuses ranks of which only some have a GPU, or two have the same. `identities` are by rank.
absl::Status CheckPlacement(const std::vector<std::string>& identities);

// If a GPU's kernels are in use and fail their checks, switches the process to the plain operations
// and says why. No other thread may be computing.
absl::Status VerifyKernels(torch::Device device);

// For learners.precision.
bool UsesBfloat16(std::string_view setting, torch::Device device);

// Sets up the calling thread, and the process, for tensor work on `threads` threads, with the fused
// operations or their plain twins.
void PrepareForCompute(int threads, bool fused);

}  // namespace dreamweir::nn
