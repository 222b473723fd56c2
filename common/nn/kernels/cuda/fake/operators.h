#pragma once

namespace dreamweir::nn::gpu::fake {

// Gives each of LibTorch's operators a CUDA kernel, which runs the CPU's on the same memory.
void InstallOperators();

}  // namespace dreamweir::nn::gpu::fake
