// What LibTorch asks of a kind of device: which one is current, its streams, and its events.
#pragma once

#include <c10/core/Stream.h>

#include "common/nn/kernels/cuda/fake/fake.h"

namespace dreamweir::nn::gpu::fake {

// Registers `count` GPUs with LibTorch, unless some have been.
void InstallDevices(int count);
int CountDevices();

// Makes `device` the calling thread's GPU, with a stream of its own.
void Take(c10::Device device);
// Fills in a missing index. Throws unless the process has taken that GPU.
c10::Device Resolve(c10::Device device);
c10::Stream CurrentStream(c10::Device device);

// Throws if the calling thread must not wait for `device` now.
void CheckMayWait(c10::Device device, std::string_view operation);

bool ComputesOnlyShapes();
void Report(const Launch& launch);

}  // namespace dreamweir::nn::gpu::fake
