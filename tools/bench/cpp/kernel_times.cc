#include "tools/bench/cpp/kernel_times.h"

#include <torch/csrc/autograd/profiler_kineto.h>

#include <algorithm>
#include <map>
#include <set>

namespace dreamweir::bench {

std::vector<KernelTime> TimeKernels(c10::Device device, absl::FunctionRef<void()> work) {
  namespace profiler = torch::profiler::impl;
  const profiler::ProfilerConfig config(profiler::ProfilerState::KINETO);
  std::set<profiler::ActivityType> activities = {profiler::ActivityType::CPU};
  if (device.is_cuda()) activities.insert(profiler::ActivityType::CUDA);
  torch::autograd::profiler::prepareProfiler(config, activities);
  torch::autograd::profiler::enableProfiler(config, activities);
  work();
  const auto result = torch::autograd::profiler::disableProfiler();

  // A GPU's timeline repeats the scopes of the CPU's.
  std::set<std::string> scopes;
  for (const auto& event : result->events()) {
    if (event.deviceType() != device.type()) scopes.insert(event.name());
  }
  std::map<std::string, KernelTime> by_name;
  for (const auto& event : result->events()) {
    if (event.deviceType() != device.type() || scopes.contains(event.name())) continue;
    KernelTime& time = by_name.try_emplace(event.name(), KernelTime{event.name()}).first->second;
    ++time.calls;
    time.seconds += static_cast<double>(event.durationNs()) / 1e9;
  }
  std::vector<KernelTime> times;
  times.reserve(by_name.size());
  for (auto& [name, time] : by_name) times.push_back(std::move(time));
  std::ranges::sort(times, std::greater(), &KernelTime::seconds);
  return times;
}

}  // namespace dreamweir::bench
