#pragma once

namespace dreamweir::nn::gpu::fake {

// Registers a CUDA kernel for each LibTorch operator, which runs the CPU kernel on the same memory.
void InstallOperators();

}  // namespace dreamweir::nn::gpu::fake
