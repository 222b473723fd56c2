// Lets the kernels prove themselves on the hardware at hand.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn::gpu {

// Runs each operation on `device` with its kernels and with its plain twin, in float32 and
// bfloat16, and compares values and gradients. On the CPU the kernels run on the host. Switches the
// process's path back and forth, so no other thread may be computing.
std::map<std::string, absl::Status> CheckKernels(torch::Device device);

// Names the first tensor whose largest error exceeds `tolerance` times its largest expected
// magnitude.
absl::Status Compare(const Tensors& got, const Tensors& expected, double tolerance);

}  // namespace dreamweir::nn::gpu
