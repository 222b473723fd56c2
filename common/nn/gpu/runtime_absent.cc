#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "common/nn/gpu/runtime.h"

namespace dreamweir::nn::gpu {
namespace {

constexpr char kAbsent[] = "this build of Dreamweir has no CUDA (make CUDA=1 builds one that has)";

[[noreturn]] void Refuse() { TORCH_CHECK(false, kAbsent); }

}  // namespace

absl::StatusOr<std::vector<Gpu>> ListGpus() { return absl::FailedPreconditionError(kAbsent); }

std::string Versions() { return "built without CUDA"; }

void Use(torch::Device /*device*/) { Refuse(); }

void LaunchOnGpu(torch::Device /*device*/, int64_t /*items*/, int64_t /*width*/,
                 const AnyKernel& /*kernel*/) {
  Refuse();
}

std::unique_ptr<GraphRecorder> MakeGraphRecorder() { Refuse(); }

c10::intrusive_ptr<c10d::Backend> MakeNccl(const c10::intrusive_ptr<c10d::Store>& /*store*/,
                                           int /*rank*/, int /*size*/, absl::Duration /*timeout*/) {
  Refuse();
}

}  // namespace dreamweir::nn::gpu
