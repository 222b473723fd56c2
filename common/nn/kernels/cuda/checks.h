// Checks the hand-written kernels on the hardware at hand.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::gpu {

// Runs each operation on `device` with its kernels and with plain LibTorch, and compares values and
// gradients. Those that take bfloat16 are also checked in bfloat16. Returns each check's status by
// name. If `device` is the CPU, the kernels are emulated. It switches the process's fused::Path
// back and forth, so no other thread may be computing.
std::map<std::string, absl::Status> CheckKernels(torch::Device device);

// Returns an error that names the first expected tensor that is missing, has another shape, or has
// an error above `tolerance` times its largest expected magnitude.
absl::Status Compare(const Tensors& got, const Tensors& expected, double tolerance);

}  // namespace dreamweir::nn::gpu
