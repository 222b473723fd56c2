// Chooses the device that a process computes on, and sets the process up for tensor work.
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
  // Two processes have the same GPU identity only if they share that GPU.
  std::string identity = "cpu";
  std::string description;  // A text for people. It says why, if "auto" fell back to the CPU.
};

// Returns the device that `setting` ("cpu", "cuda" or "auto") and `request` select among `gpus`.
// `key` is the setting's name, for messages. Fails with FailedPrecondition if a GPU is required, by
// "cuda" or by an exact request, and is not available.
absl::StatusOr<DeviceChoice> ChooseDevice(std::string_view key, std::string_view setting,
                                          GpuRequest request,
                                          const absl::StatusOr<std::vector<gpu::Gpu>>& gpus);

// Calls ChooseDevice() on this machine's GPUs, and makes the result the calling thread's device.
absl::StatusOr<DeviceChoice> TakeDevice(std::string_view key, std::string_view setting,
                                        GpuRequest request);

// Fails if only some ranks have a GPU, or if two have the same one. `identities` holds each rank's
// DeviceChoice::identity.
absl::Status CheckPlacement(const std::vector<std::string>& identities);

// Checks the hand-written GPU kernels, if `device` uses them. If one fails, switches the whole
// process to plain LibTorch operations and returns the reason. No other thread may be computing.
absl::Status VerifyKernels(torch::Device device);

// Returns whether `setting`, the value of learners.precision, means bfloat16 on `device`. "auto"
// does on a GPU of compute capability 8 or higher.
bool UsesBfloat16(std::string_view setting, torch::Device device);

// Sets up the calling thread and the process for tensor work on `threads` threads. `fused` chooses
// between the fused kernels and the equivalent plain LibTorch operations.
void PrepareForCompute(int threads, bool fused);

}  // namespace dreamweir::nn
