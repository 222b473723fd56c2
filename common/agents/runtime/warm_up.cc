#include "common/agents/runtime/warm_up.h"

#include "common/agents/runtime/synthetic_batch.h"
#include "common/base/status.h"
#include "common/nn/core/device.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::agents {

std::unique_ptr<Updater> MakeUpdater(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks,
                                     TrainerMaker make) {
  return std::make_unique<Updater>(
      [&](nn::Collective& recorded) { return make(spec, spaces, device, recorded); }, ranks,
      device);
}

FastPaths FastPathsFor(const v1::ExperimentSpec& spec, torch::Device device) {
  return {nn::VerifyKernels(device),
          device.is_cuda() && spec.learners().graphs() ? nn::gpu::MakeGraphRecorder() : nullptr};
}

absl::Status WarmUpAndVerify(Updater& updater, const v1::ExperimentSpec& spec, const Spaces& spaces,
                             const FastPaths& fast_paths) {
  const auto batch = [&](uint64_t seed) {
    return SyntheticBatch(spec, spaces, updater.trainer(),
                          spec.learners().batch_size() / updater.ranks().size(), seed,
                          updater.device());
  };
  const Batch first = batch(0);
  return updater.WarmUpAndVerify(first, fast_paths.recorder == nullptr ? first : batch(1),
                                 fast_paths.kernels, fast_paths.recorder.get());
}

std::string DescribePath(const Updater& updater, const v1::ExperimentSpec& spec) {
  const nn::fused::Path path = nn::fused::CurrentPath();
  return absl::StrCat(
      nn::UsesBfloat16(spec.learners().precision(), updater.device()) ? "bfloat16, " : "float32, ",
      path != nn::fused::Path::kPlain && updater.device().is_cuda() ? "fused"
                                                                    : nn::fused::PathName(path),
      " kernels", updater.uses_graphs() ? ", graphs" : "");
}

}  // namespace dreamweir::agents
