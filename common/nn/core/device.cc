#include "common/nn/core/device.h"

#include <ATen/Parallel.h>

#include <algorithm>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/nn/kernels/cuda/checks.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {

absl::StatusOr<DeviceChoice> ChooseDevice(std::string_view key, std::string_view setting,
                                          GpuRequest request,
                                          const absl::StatusOr<std::vector<gpu::Gpu>>& gpus) {
  if (setting == "cpu") return DeviceChoice{.description = "the CPU"};
  if (!gpus.ok()) {
    const std::string why = absl::StrCat(key, " is ", setting, ", but ", gpus.status().message());
    if (setting == "cuda" || request.exact) return absl::FailedPreconditionError(why);
    return DeviceChoice{.description = "the CPU: " + why};
  }
  if (request.exact && request.index >= std::ssize(*gpus)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "there is no GPU ", request.index, ": the last that is visible is ", gpus->size() - 1));
  }
  const auto index = static_cast<torch::DeviceIndex>(request.Among(static_cast<int>(gpus->size())));
  const gpu::Gpu& gpu = (*gpus)[index];
  return DeviceChoice{
      {torch::kCUDA, index}, gpu.uuid, absl::StrCat("GPU ", int{index}, " (", gpu.name, ")")};
}

absl::StatusOr<DeviceChoice> TakeDevice(std::string_view key, std::string_view setting,
                                        GpuRequest request) {
  // Asking for the list loads the driver, which a process on the CPU has no use for.
  auto choice = ChooseDevice(key, setting, request,
                             setting == "cpu" ? std::vector<gpu::Gpu>() : gpu::ListGpus());
  if (choice.ok() && choice->device.is_cuda()) gpu::Use(choice->device);
  return choice;
}

absl::Status CheckPlacement(const std::vector<std::string>& identities) {
  for (size_t rank = 1; rank < identities.size(); ++rank) {
    const bool on_cpu = identities[rank] == "cpu";
    if (on_cpu != (identities[0] == "cpu")) {
      return absl::FailedPreconditionError(
          absl::StrCat("learner-", on_cpu ? 0 : rank, " has a GPU, but learner-", on_cpu ? rank : 0,
                       " has none; its log says why"));
    }
    const size_t first = std::ranges::find(identities, identities[rank]) - identities.begin();
    if (!on_cpu && first < rank) {
      return absl::FailedPreconditionError(
          absl::StrCat("learner-", first, " and learner-", rank,
                       " took the same GPU, but each rank needs its own; lower learners.count, or "
                       "set learners.device=cpu"));
    }
  }
  return absl::OkStatus();
}

absl::Status VerifyKernels(torch::Device device) {
  if (!device.is_cuda() || fused::CurrentPath() == fused::Path::kPlain) return absl::OkStatus();
  for (const auto& [name, status] : gpu::CheckKernels(device)) {
    if (status.ok()) continue;
    fused::SetPath(fused::Path::kPlain);
    return Annotate(status, "the " + name + " kernels fail their check");
  }
  return absl::OkStatus();
}

bool UsesBfloat16(std::string_view setting, torch::Device device) {
  if (setting != "auto") return setting == "bfloat16";
  return device.is_cuda() && gpu::ListGpus().value().at(device.index()).major >= 8;
}

void PrepareForCompute(int threads, bool fused) {
  fused::SetPath(fused ? fused::BestPath() : fused::Path::kPlain);
  KeepFreedMemory();
  // The tails of a softmax reach denormal numbers, on which a CPU is a hundred times slower.
  // Threads that OpenMP starts later inherit this.
  at::globalContext().setFlushDenormal(true);
  at::set_num_threads(threads);
}

}  // namespace dreamweir::nn
