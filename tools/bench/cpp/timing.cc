#include "tools/bench/cpp/timing.h"

#include <algorithm>

#include "common/base/waiting.h"
#include "common/nn/core/tensors.h"
#include "common/nn/kernels/cpu/product.h"

namespace dreamweir::bench {
namespace {

constexpr size_t kFewestCalls = 3;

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

absl::StatusOr<Timing> Time(absl::FunctionRef<void()> work, absl::Duration duration,
                            const std::stop_token& stop) {
  std::vector<double> times;
  double gflops = BestProductGflops();
  Every calibration(absl::Seconds(2));
  for (const absl::Time end = SteadyNow() + duration;
       times.size() < kFewestCalls || SteadyNow() < end;) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    times.push_back(Seconds(work));
    if (calibration.Due()) gflops = std::max(gflops, BestProductGflops());
  }
  std::ranges::sort(times);
  return Timing{times[times.size() / 2], std::ssize(times), gflops};
}

}  // namespace dreamweir::bench
