// One device, with the figures of an H100, and its memory.
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "tests/gpu/null_cuda/streams.h"

namespace dreamweir::null_cuda {
namespace {

constexpr size_t kMemoryBytes = size_t{80} << 30;
constexpr int kMultiprocessors = 132;
constexpr int kSharedBytes = 227 << 10;

template <typename T, typename Value>
cudaError_t Answer(T* answer, Value value) {
  *answer = value;
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) { return Answer(count, 1); }
cudaError_t cudaGetDevice(int* index) { return Answer(index, 0); }
cudaError_t cudaSetDevice(int index) { return index == 0 ? cudaSuccess : cudaErrorInvalidDevice; }
cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return Answer(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return Answer(version, CUDART_VERSION); }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int) {
  *device = {};
  std::strcpy(device->name, "the null runtime");
  device->major = 9;
  device->totalGlobalMem = kMemoryBytes;
  device->l2CacheSize = 50 << 20;
  device->multiProcessorCount = kMultiprocessors;
  device->warpSize = 32;
  device->maxThreadsPerBlock = device->maxThreadsDim[0] = device->maxThreadsDim[1] = 1024;
  device->maxThreadsDim[2] = 64;
  device->maxThreadsPerMultiProcessor = 2048;
  device->maxBlocksPerMultiProcessor = 32;
  device->maxGridSize[0] = INT32_MAX;
  device->maxGridSize[1] = device->maxGridSize[2] = 65535;
  device->sharedMemPerBlock = 48 << 10;
  device->sharedMemPerBlockOptin = device->sharedMemPerMultiprocessor = kSharedBytes;
  device->regsPerBlock = device->regsPerMultiprocessor = 65536;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      return Answer(value, kMultiprocessors);
    case cudaDevAttrComputeCapabilityMajor:
      return Answer(value, 9);
    case cudaDevAttrComputeCapabilityMinor:
      return Answer(value, 0);
    case cudaDevAttrMaxGridDimX:
      return Answer(value, INT32_MAX);
    case cudaDevAttrWarpSize:
      return Answer(value, 32);
    default:  // The others that are asked for are sizes of shared memory.
      return Answer(value, kSharedBytes);
  }
}
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return Answer(greatest, -5);
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* function, const void*) {
  *function = {};
  function->ptxVersion = function->binaryVersion = 90;
  return Answer(&function->maxThreadsPerBlock, 1024);
}
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   size_t, unsigned) {
  return Answer(blocks, 2);
}

cudaError_t cudaMemGetInfo(size_t* left, size_t* all) { return Answer(left, *all = kMemoryBytes); }
// The host crashes if it touches this, as it would with a GPU's memory.
cudaError_t cudaMalloc(void** memory, size_t bytes) {
  *memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return OutsideCaptures("cudaMalloc");
}
cudaError_t cudaFree(void*) { return OutsideCaptures("cudaFree"); }
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  *memory = std::calloc(bytes, 1);
  return OutsideCaptures("cudaHostAlloc");
}
cudaError_t cudaFreeHost(void* memory) {
  std::free(memory);
  return cudaSuccess;
}
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
  return Answer(attributes, cudaPointerAttributes{});
}

// The driver's, for which this library has the name libcuda.so.1.
int cuCtxGetCurrent(void** context) { return Answer(context, NewHandle<void*>()); }
int cuDevicePrimaryCtxGetState(int, unsigned* flags, int* is_active) {
  *flags = 0;
  return Answer(is_active, 1);
}
int cuModuleLoadData(void** module) { return Answer(module, NewHandle<void*>()); }
int cuModuleGetFunction(void** function) { return Answer(function, NewHandle<void*>()); }

}  // extern "C"
}  // namespace dreamweir::null_cuda
