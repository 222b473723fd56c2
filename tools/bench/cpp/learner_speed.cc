#include "tools/bench/cpp/learner_speed.h"

#include <spdlog/spdlog.h>

#include "common/agents/runtime/synthetic_batch.h"
#include "common/agents/runtime/warm_up.h"
#include "common/base/status.h"
#include "common/config/loop_plan.h"
#include "common/dreams/registry.h"
#include "common/nn/core/device.h"
#include "common/nn/kernels/cpu/product.h"
#include "tools/bench/cpp/timing.h"

namespace dreamweir::bench {

absl::StatusOr<LearnerSpeed> MeasureLearner(const v1::ExperimentSpec& experiment,
                                            const Spaces& spaces, int threads,
                                            absl::Duration duration, bool time_kernels,
                                            const std::stop_token& stop) {
  const config::LoopPlan loop = config::LoopsOf(experiment).back();
  const v1::ExperimentSpec& spec = loop.spec;
  nn::PrepareForCompute(threads, spec.learners().fused());
  DW_ASSIGN_OR_RETURN(const nn::DeviceChoice choice,
                      nn::TakeDevice(loop.Key("learners.device"), spec.learners().device(), {}));
  nn::Collective alone;
  const auto updater =
      agents::MakeUpdater(spec, spaces, choice.device, alone, dreams::TrainerMakerFor(loop));
  DW_RETURN_IF_ERROR(
      agents::WarmUpAndVerify(*updater, spec, spaces, agents::FastPathsFor(spec, choice.device)));
  const int64_t sequences = spec.learners().batch_size();
  const agents::Batch batch = agents::SyntheticBatch(spec, spaces, updater->trainer(), sequences,
                                                     spec.seed(), choice.device);

  double skipped = 0;
  uint64_t seed = 0;
  int64_t operations = 0;
  const auto update = [&] {
    const nn::SeededNoise noise(seed++, 0, sequences, choice.device);
    const int64_t before = nn::fused::CountedOperations();
    // Reading it waits for the device.
    skipped += updater->Update(batch, noise).metrics.at("skipped").item<double>();
    operations = nn::fused::CountedOperations() - before;
  };
  DW_ASSIGN_OR_RETURN(const Timing timing, Time(update, duration, stop));
  if (skipped > 0)
    return absl::InternalError("gradients were not finite, so the times mean nothing");
  // Should the profiler crash or hang, this much is known.
  if (time_kernels) spdlog::info("{:.4f} seconds per update; profiling one more", timing.seconds);
  return LearnerSpeed{
      timing.seconds,
      timing.calls,
      updater->trainer().parameter_count(),
      choice.description,
      agents::DescribePath(*updater, spec),
      timing.matrix_product_gflops,
      1e-9 * static_cast<double>(operations),
      time_kernels ? TimeKernels(choice.device, update) : std::vector<KernelTime>()};
}

}  // namespace dreamweir::bench
