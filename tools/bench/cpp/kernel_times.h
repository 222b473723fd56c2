#pragma once

#include <absl/functional/function_ref.h>
#include <c10/core/Device.h>

#include <string>
#include <vector>

namespace dreamweir::bench {

struct KernelTime {
  std::string name;
  int64_t calls = 0;
  double seconds = 0;
};

// Runs `work`, which must wait for `device`, under LibTorch's profiler, and returns the kernels
// that ran on a GPU, the costliest first. On a CPU it returns LibTorch's operations, whose times
// include those that they call.
std::vector<KernelTime> TimeKernels(c10::Device device, absl::FunctionRef<void()> work);

}  // namespace dreamweir::bench
