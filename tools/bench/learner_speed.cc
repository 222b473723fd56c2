#include "tools/bench/learner_speed.h"

#include <algorithm>

#include "common/agents/rehearsal.h"
#include "common/agents/synthetic_batch.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/nn/device.h"
#include "common/nn/fused/product.h"

namespace dreamweir::bench {
namespace {

constexpr size_t kFewestUpdates = 3;

template <typename Function>
double Seconds(Function function) {
  const absl::Time start = SteadyNow();
  function();
  return absl::ToDoubleSeconds(SteadyNow() - start);
}

// The best of LibTorch's product and our own, over a few shapes and tries.
double BestProductGflops() {
  double best = 0;
  for (const int64_t side : {256, 512, 1024}) {
    const Tensor a = torch::rand({1536, side});
    const Tensor b = torch::rand({side, side});
    Tensor out = torch::zeros({1536, side});
    const double gflop = 2e-9 * static_cast<double>(out.numel() * side);
    for (int attempt = 0; attempt < 3; ++attempt) {
      best = std::max({best, gflop / Seconds([&] { torch::mm_out(out, a, b); }),
                       gflop / Seconds([&] {
                         using nn::fused::AsMatrix;
                         nn::fused::Product(AsMatrix(a), AsMatrix(b), AsMatrix(out));
                       })});
    }
  }
  return best;
}

}  // namespace

absl::StatusOr<LearnerSpeed> MeasureLearner(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                            int threads, absl::Duration duration,
                                            const std::stop_token& stop) {
  nn::PrepareForCompute(threads, spec.learners().fused());
  DW_ASSIGN_OR_RETURN(const nn::DeviceChoice choice,
                      nn::TakeDevice("learners.device", spec.learners().device(), {}));
  nn::Collective alone;
  const auto updater = agents::MakeUpdater(spec, spaces, choice.device, alone);
  DW_RETURN_IF_ERROR(
      agents::Rehearse(*updater, spec, spaces, agents::ShortcutsFor(spec, choice.device)));
  const int64_t sequences = spec.learners().batch_size();
  const agents::Batch batch = agents::SyntheticBatch(spec, spaces, updater->trainer(), sequences,
                                                     spec.seed(), choice.device);

  std::vector<double> times;
  double skipped = 0;
  const auto update = [&] {
    const nn::SeededNoise noise(times.size(), 0, sequences, choice.device);
    skipped += updater->Update(batch, noise).metrics.at("skipped").item<double>();  // Waits for the
                                                                                    // device.
  };
  LearnerSpeed speed{.parameters = updater->trainer().parameter_count(),
                     .device = choice.description,
                     .path = agents::DescribePath(*updater, spec),
                     .matrix_product_gflops = BestProductGflops()};
  Every calibration(absl::Seconds(2));
  for (const absl::Time end = SteadyNow() + duration;
       times.size() < kFewestUpdates || SteadyNow() < end;) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    times.push_back(Seconds(update));
    if (calibration.Due())
      speed.matrix_product_gflops = std::max(speed.matrix_product_gflops, BestProductGflops());
  }
  if (skipped > 0)
    return absl::InternalError("gradients were not finite, so the times mean nothing");
  std::ranges::sort(times);
  speed.seconds_per_update = times[times.size() / 2];
  speed.updates = std::ssize(times);
  return speed;
}

}  // namespace dreamweir::bench
