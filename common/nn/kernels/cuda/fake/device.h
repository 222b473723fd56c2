// Implements LibTorch's device interface for the fake GPUs: the current device, streams and events.
#pragma once

#include <c10/core/Stream.h>

#include "common/nn/kernels/cuda/fake/fake.h"

namespace dreamweir::nn::gpu::fake {

// Registers `count` fake GPUs with LibTorch. Only the first call has an effect.
void InstallDevices(int count);
int CountDevices();

// Makes `device` the calling thread's GPU, with a stream of its own.
void Take(c10::Device device);
// Returns `device`, with the current GPU's index if it has none. Throws unless the process has
// called Take() on that GPU.
c10::Device Resolve(c10::Device device);
c10::Stream CurrentStream(c10::Device device);

// Throws if `operation` must not wait for `device` now: during a graph capture, or during a
// Stall().
void CheckMayWait(c10::Device device, std::string_view operation);

bool ComputesOnlyShapes();
// Passes `launch` to the observer that ComputeOnlyShapes() set, if there is one.
void Report(const Launch& launch);

}  // namespace dreamweir::nn::gpu::fake
