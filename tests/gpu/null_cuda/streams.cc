// Streams, events, launches, copies and graphs.
#include "tests/gpu/null_cuda/streams.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <utility>

namespace dreamweir::null_cuda {
namespace {

// A process has one at a time.
struct Capture {
  std::atomic<cudaStream_t> stream = nullptr;
  std::atomic<unsigned> id = 0;
  std::atomic<size_t> nodes = 0;
  std::atomic<bool> is_spoiled = false;
} capture;

struct LaunchShape {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
};

thread_local bool captures = false;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
thread_local LaunchShape pushed;

bool IsCaptured(cudaStream_t stream) { return stream != nullptr && stream == capture.stream; }

cudaError_t Spoil(const char* what) {
  std::fprintf(stderr, "null CUDA: %s inside a capture\n", what);
  capture.is_spoiled = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t Launch(dim3 grid, dim3 block, cudaStream_t stream) {
  const unsigned threads = block.x * block.y * block.z;
  const bool fits = grid.x > 0 && grid.y - 1 < 65535 && grid.z - 1 < 65535 && threads - 1 < 1024;
  return fits ? Enqueue(stream) : cudaErrorInvalidConfiguration;
}

}  // namespace

cudaError_t Enqueue(cudaStream_t stream) {
  if (!IsCaptured(stream)) return captures ? Spoil("work on another stream") : cudaSuccess;
  ++capture.nodes;
  return cudaSuccess;
}

cudaError_t OutsideCaptures(const char* call) {
  return captures && capture_mode != cudaStreamCaptureModeRelaxed ? Spoil(call) : cudaSuccess;
}

extern "C" {

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  *stream = NewHandle<cudaStream_t>();
  return cudaSuccess;
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return IsCaptured(stream) ? Spoil("cudaStreamSynchronize") : cudaSuccess;
}
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return OutsideCaptures("cudaDeviceSynchronize"); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = NewHandle<cudaEvent_t>();
  return cudaSuccess;
}
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventRecordWithFlags(cudaEvent_t, cudaStream_t, unsigned) { return cudaSuccess; }
cudaError_t cudaEventQuery(cudaEvent_t) { return OutsideCaptures("cudaEventQuery"); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return OutsideCaptures("cudaEventSynchronize"); }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) {
  *milliseconds = 0;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void*, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind == cudaMemcpyDeviceToHost) std::memset(to, 0, bytes);
  const bool crosses = kind != cudaMemcpyDeviceToDevice;
  return crosses && IsCaptured(stream) ? Spoil("a copy to or from the host") : Enqueue(stream);
}
cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t stream) { return Enqueue(stream); }

// nvcc turns <<<...>>> into these four.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes, cudaStream_t stream) {
  pushed = {grid, block, bytes, stream};
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* bytes,
                                       cudaStream_t* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *bytes = pushed.shared_bytes;
  *stream = pushed.stream;
  return cudaSuccess;
}
cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}
cudaError_t __cudaLaunchKernel(void*, dim3 grid, dim3 block, void**, size_t, cudaStream_t stream) {
  return Launch(grid, block, stream);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void*, void**) {
  return Launch(config->gridDim, config->blockDim, config->stream);
}
int cuLaunchKernel(void*, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned, cudaStream_t stream) {
  return Launch({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, stream);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(capture_mode, *mode);
  return cudaSuccess;
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  if (stream == nullptr || capture.stream != nullptr) return cudaErrorIllegalState;
  captures = true;
  ++capture.id;
  capture.nodes = 0;
  capture.is_spoiled = false;
  capture.stream = stream;
  return cudaSuccess;
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!IsCaptured(stream)) return cudaErrorIllegalState;
  captures = false;
  capture.stream = nullptr;
  *graph = capture.is_spoiled ? nullptr : NewHandle<cudaGraph_t>();
  return capture.is_spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = !IsCaptured(stream)  ? cudaStreamCaptureStatusNone
            : capture.is_spoiled ? cudaStreamCaptureStatusInvalidated
                                 : cudaStreamCaptureStatusActive;
  return cudaSuccess;
}
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t*, const cudaGraphNode_t**,
                                     const cudaGraphEdgeData**, size_t*) {
  if (id != nullptr) *id = capture.id;
  return cudaStreamIsCapturing(stream, status);
}
// LibTorch asks only about the graph that has just ended.
cudaError_t cudaGraphGetNodes(cudaGraph_t, cudaGraphNode_t*, size_t* count) {
  *count = capture.nodes;
  return cudaSuccess;
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t,
                                          unsigned long long) {
  *runnable = NewHandle<cudaGraphExec_t>();
  return cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t) { return OutsideCaptures("a replay"); }
cudaError_t cudaGraphDestroy(cudaGraph_t) { return cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) { return cudaSuccess; }

}  // extern "C"
}  // namespace dreamweir::null_cuda
