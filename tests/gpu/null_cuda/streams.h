// A CUDA runtime that computes nothing. Preloaded under a LibTorch with CUDA, it lets the real
// dispatch, the caching allocator and CUDAGraph run without a GPU. Device memory cannot be read or
// written, and copies from it give zeros. It keeps the rules of stream capture.
#pragma once

#include <cuda_runtime_api.h>

namespace dreamweir::null_cuda {

// Returns a handle that has not been given out before.
template <typename Handle>
Handle NewHandle() {
  static char handles[1 << 20];
  static unsigned next = 0;
  return reinterpret_cast<Handle>(
      &handles[__atomic_add_fetch(&next, 8, __ATOMIC_RELAXED) % sizeof(handles)]);
}

// Puts work on `stream`, which a capture there takes in.
cudaError_t Enqueue(cudaStream_t stream);
// For a call that a thread must not make while it captures. It spoils that capture.
cudaError_t OutsideCaptures(const char* call);

}  // namespace dreamweir::null_cuda
