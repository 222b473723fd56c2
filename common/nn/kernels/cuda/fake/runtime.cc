// The runtime of a build without CUDA.
#include "common/nn/kernels/cuda/runtime.h"

#include "common/base/process.h"
#include "common/nn/kernels/cuda/fake/accesses.h"
#include "common/nn/kernels/cuda/fake/device.h"
#include "common/nn/kernels/cuda/fake/memory.h"

namespace dreamweir::nn::gpu {

absl::StatusOr<std::vector<Gpu>> ListGpus() {
  if (const int count = CountFakeGpus(); count > 0) fake::InstallDevices(count);
  std::vector<Gpu> gpus;
  gpus.reserve(fake::CountDevices());
  for (int index = 0; index < fake::CountDevices(); ++index)
    gpus.push_back({"a fake one, on the CPU", absl::StrCat("fake-", index), 0, 9, 0});
  if (!gpus.empty()) return gpus;
  return absl::FailedPreconditionError(
      "this build of Dreamweir has no CUDA (make CUDA=1 builds one that has)");
}

std::string Versions() { return "built without CUDA"; }

void Use(torch::Device device) { fake::Take(device); }

int64_t HeldBytes(torch::Device device) { return fake::AllocatedBytes(device); }

void LaunchOnGpu(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel) {
  const fake::Accesses accesses = fake::AccessesOf(kernel, items, width);
  fake::Launch launch{accesses.kernel};
  for (const auto& [start, bytes] : accesses.ranges) {
    if (start == nullptr) continue;
    fake::Touch(start, fake::Resolve(device), accesses.kernel);
    launch.bytes += static_cast<double>(bytes);
  }
  fake::Report(launch);
  if (fake::ComputesOnlyShapes()) return;
  const auto run = [=] { LaunchOnHost(kernel, items, width); };
  run();
  if (fake::Graph* graph = fake::GraphOf(device)) graph->steps.emplace_back(run);
}

std::unique_ptr<GraphRecorder> MakeGraphRecorder() { return fake::MakeRecorder(); }

}  // namespace dreamweir::nn::gpu
