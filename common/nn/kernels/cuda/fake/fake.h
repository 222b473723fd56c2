// A build without CUDA has fake GPUs in place of real ones. Their tensors are CUDA tensors to
// LibTorch and to the rest of Dreamweir, but the CPU computes their values. They throw on what a
// real GPU would refuse or get silently wrong: mixed devices, a wait inside a capture, a graph that
// reads freed memory, and use of a GPU that the process has not taken.
//
// DREAMWEIR_FAKE_GPUS sets how many a process has. The default is none.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <string_view>

namespace dreamweir::nn::gpu::fake {

// Describes one call of a LibTorch operator, or one launch of a hand-written kernel.
struct Launch {
  std::string_view name;
  double bytes = 0;  // Counts the bytes that it reads and writes, each once.
  int kernels = 1;
};

// Gives the process a fake GPU that computes only shapes, and so runs a model of any size in
// seconds. `observer` sees each launch, on the thread that makes it. It must be called before the
// process's first backward pass, and fails in a build with CUDA.
absl::Status ComputeOnlyShapes(std::function<void(const Launch&)> observer);

// While `is_stalled`, no GPU work finishes, as when a collective waits for a lost rank. A call that
// would block forever throws instead.
void Stall(bool is_stalled);

}  // namespace dreamweir::nn::gpu::fake
