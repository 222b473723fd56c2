// Fake GPUs, which a build without CUDA has in place of real ones. Their tensors are CUDA tensors
// to LibTorch and to the rest of Dreamweir, and the CPU computes their values. They throw on what a
// real GPU would refuse or get silently wrong: mixed devices, a wait inside a capture, a graph that
// reads freed memory, and a GPU that the process has not taken.
//
// A process has as many as DREAMWEIR_FAKE_GPUS says, and by default none.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <string_view>

namespace dreamweir::nn::gpu::fake {

// One operation of LibTorch, or one hand-written kernel.
struct Launch {
  std::string_view name;
  double bytes = 0;  // It reads and writes this many, counting each once.
  int kernels = 1;
};

// Gives the process a fake GPU that computes only shapes, and so runs a model of any size in
// seconds. `observer` sees each launch, on the thread that makes it. It must be called before the
// process's first backward pass, and fails in a build with CUDA.
absl::Status ComputeOnlyShapes(std::function<void(const Launch&)> observer);

// While `is_stalled`, no work ends, as when a collective waits for a lost rank. A call that would
// block for ever throws.
void Stall(bool is_stalled);

}  // namespace dreamweir::nn::gpu::fake
