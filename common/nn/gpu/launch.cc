#include "common/nn/gpu/launch.h"

#include <algorithm>
#include <array>
#include <barrier>
#include <numeric>
#include <thread>

#include "common/nn/gpu/runtime.h"

namespace dreamweir::nn::gpu {
namespace {

constexpr int kHostLanes = 3;

class HostTeam {
 public:
  struct Shared {
    std::barrier<> barrier{kHostLanes};
    std::array<float, kHostLanes> values{};
  };

  HostTeam(Shared& shared, int lane) : shared_(shared), lane_(lane) {}

  int lane() const { return lane_; }
  int lanes() const { return kHostLanes; }
  float Sum(float x) const {
    const auto all = Exchange(x);
    return std::accumulate(all.begin(), all.end(), 0.0f);
  }
  float Max(float x) const { return std::ranges::max(Exchange(x)); }

 private:
  std::array<float, kHostLanes> Exchange(float x) const {
    shared_.values[lane_] = x;
    shared_.barrier.arrive_and_wait();
    const auto all = shared_.values;
    shared_.barrier.arrive_and_wait();
    return all;
  }

  Shared& shared_;
  int lane_;
};

template <typename Kernel>
void RunOnHost(const Kernel& kernel, int64_t items) {
  if constexpr (kTakesTeam<Kernel>) {
    HostTeam::Shared shared;
    std::array<std::jthread, kHostLanes> lanes;
    for (int lane = 0; lane < kHostLanes; ++lane) {
      lanes[lane] = std::jthread([&, lane] {
        for (int64_t item = 0; item < items; ++item) kernel(item, HostTeam(shared, lane));
      });
    }
  } else {
    for (int64_t item = 0; item < items; ++item) kernel(item);
  }
}

}  // namespace

void Launch(torch::Device device, int64_t items, int64_t width, const AnyKernel& kernel) {
  if (items == 0) return;
  if (device.is_cuda()) return LaunchOnGpu(device, items, width, kernel);
  std::visit([&](const auto& one) { RunOnHost(one, items); }, kernel);
}

}  // namespace dreamweir::nn::gpu
