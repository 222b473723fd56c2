// cuBLAS and NCCL. Arguments that go unread are left out, which the calling convention allows.
#include "tests/gpu/null_cuda/streams.h"

// cuDNN is not imitated. These take the place of LibTorch's own, so that it uses its other kernels.
namespace at {

struct Context {
  bool userEnabledCuDNN() const;
  bool userEnabledCuDNNSDP() const;
};

bool Context::userEnabledCuDNN() const { return false; }
bool Context::userEnabledCuDNNSDP() const { return false; }

}  // namespace at

namespace dreamweir::null_cuda {
namespace {

thread_local cudaStream_t blas_stream;

}  // namespace

#define DW_SUCCEEDS(name) \
  int name() { return 0; }
#define DW_MULTIPLIES(name) \
  int name() { return Enqueue(blas_stream); }
#define DW_IS_COLLECTIVE(name) \
  int name() { return OutsideCaptures(#name); }

extern "C" {

int cublasCreate_v2(void** handle) {
  *handle = NewHandle<void*>();
  return OutsideCaptures("cublasCreate");
}
int cublasLtCreate(void** handle) { return cublasCreate_v2(handle); }
int cublasSetStream_v2(void*, cudaStream_t stream) {
  blas_stream = stream;
  return 0;
}
int cublasGetMathMode(void*, int* mode) { return *mode = 0; }
int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int, void*,
                                   int* found) {
  *found = 1;
  return 0;
}
int cublasLtMatmul(void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*,
                   void*, void*, void*, size_t, cudaStream_t stream) {
  return Enqueue(stream);
}
DW_SUCCEEDS(cublasDestroy_v2)
DW_SUCCEEDS(cublasGetPointerMode_v2)
DW_SUCCEEDS(cublasSetMathMode)
DW_SUCCEEDS(cublasSetPointerMode_v2)
DW_SUCCEEDS(cublasSetWorkspace_v2)
DW_MULTIPLIES(cublasDotEx)
DW_MULTIPLIES(cublasGemmEx)
DW_MULTIPLIES(cublasGemmStridedBatchedEx)
DW_MULTIPLIES(cublasSdot_v2)
DW_MULTIPLIES(cublasSgemmEx)
DW_MULTIPLIES(cublasSgemmStridedBatched)
DW_MULTIPLIES(cublasSgemm_v2)
DW_MULTIPLIES(cublasSgemv_v2)

struct NcclId {
  char bytes[128];
};

int ncclGetUniqueId(NcclId* id) {
  *id = {};
  return 0;
}
int ncclCommInitRankConfig(void** communicator) {
  *communicator = NewHandle<void*>();
  return 0;
}
int ncclCommGetAsyncError(void*, int* error) { return *error = 0; }
DW_SUCCEEDS(ncclCommAbort)
DW_SUCCEEDS(ncclCommDestroy)
DW_SUCCEEDS(ncclCommFinalize)
DW_SUCCEEDS(ncclGroupEnd)
DW_SUCCEEDS(ncclGroupStart)
DW_IS_COLLECTIVE(ncclAllGather)
DW_IS_COLLECTIVE(ncclAllReduce)
DW_IS_COLLECTIVE(ncclBcast)
DW_IS_COLLECTIVE(ncclBroadcast)

}  // extern "C"
}  // namespace dreamweir::null_cuda
