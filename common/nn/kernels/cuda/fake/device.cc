#include "common/nn/kernels/cuda/fake/device.h"

#include <ATen/Context.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <absl/base/call_once.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <array>
#include <atomic>

#include "common/base/waiting.h"
#include "common/nn/kernels/cuda/fake/memory.h"
#include "common/nn/kernels/cuda/fake/operators.h"

namespace dreamweir::nn::gpu::fake {
namespace {

constexpr int kMostGpus = 16;

std::atomic<c10::DeviceIndex> gpu_count = 0;
std::array<std::atomic<bool>, kMostGpus> taken;
std::atomic<c10::StreamId> last_stream = 0;
std::atomic<bool> stalled = false;
std::function<void(const Launch&)> launch_observer;

thread_local c10::DeviceIndex current_index = 0;
thread_local std::array<c10::StreamId, kMostGpus> current_streams{};

c10::Device WithIndex(c10::Device device) {
  return {c10::kCUDA, device.has_index() ? device.index() : current_index};
}

c10::Stream StreamOf(c10::Device device, c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, WithIndex(device), id);
}

// Work is done when its call returns, so an event is no more than a time.
class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return gpu_count; }

  c10::Device getDevice() const override { return {c10::kCUDA, current_index}; }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_index = device.index();
  }
  void setDevice(c10::Device device) const override {
    TORCH_CHECK(device.index() < gpu_count, "there is no ", device);
    uncheckedSetDevice(device);
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device before = getDevice();
    setDevice(device);
    return before;
  }

  c10::Stream getStream(c10::Device device) const override { return CurrentStream(device); }
  c10::Stream getDefaultStream(c10::Device device) const override { return StreamOf(device, 0); }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*is_urgent*/) const override {
    return StreamOf(Resolve(device), ++last_stream);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    return StreamOf(stream.device(),
                    std::exchange(current_streams.at(stream.device_index()), stream.id()));
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {
    Resolve(stream.device());
    if (*event == nullptr) *event = new absl::Time;
    TimeOf(*event) = SteadyNow();
  }
  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<absl::Time*>(event);
  }
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  bool queryEvent(void* /*event*/) const override { return !stalled; }
  void synchronizeEvent(void* /*event*/) const override {
    CheckMayWait(getDevice(), "an event's synchronize");
  }
  double elapsedTime(void* first, void* second, c10::DeviceIndex /*index*/) const override {
    return absl::ToDoubleMilliseconds(TimeOf(second) - TimeOf(first));
  }

 private:
  static absl::Time& TimeOf(void* event) { return *static_cast<absl::Time*>(event); }
};

class Hooks final : public at::CUDAHooksInterface {
 public:
  void init() const override {}
  bool hasCUDA() const override { return true; }
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override { return taken.at(index); }
  c10::DeviceIndex deviceCount() const override { return gpu_count; }
  c10::DeviceIndex getCurrentDevice() const override { return current_index; }
  c10::DeviceIndex current_device() const override { return current_index; }
  at::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
};

}  // namespace

void InstallDevices(int count) {
  static absl::once_flag once;
  absl::call_once(once, [&] {
    TORCH_CHECK(count <= kMostGpus, "there can be at most ", kMostGpus, " fake GPUs");
    gpu_count = static_cast<c10::DeviceIndex>(count);
    const c10::impl::DeviceGuardImplRegistrar guard(c10::kCUDA, new Guard);
    at::CUDAHooksRegistry()->Register(
        "CUDAHooks", [](at::CUDAHooksArgs /*arguments*/) { return std::make_unique<Hooks>(); });
    TORCH_CHECK(at::globalContext().hasCUDA(),
                "LibTorch looked for GPUs before the fake ones came");
    c10::SetAllocator(c10::kCUDA, &DeviceAllocator());
    InstallOperators();
  });
}

int CountDevices() { return gpu_count; }

void Take(c10::Device device) {
  Guard().setDevice(device);
  taken.at(device.index()) = true;
  current_streams.at(device.index()) = ++last_stream;
}

c10::Device Resolve(c10::Device device) {
  const c10::Device resolved = WithIndex(device);
  TORCH_CHECK(taken.at(resolved.index()), "this process has not taken ", resolved,
              ", and would now hold memory there too");
  return resolved;
}

c10::Stream CurrentStream(c10::Device device) {
  return StreamOf(device, current_streams.at(WithIndex(device).index()));
}

void CheckMayWait(c10::Device device, std::string_view operation) {
  TORCH_CHECK(GraphOf(device) == nullptr, operation, " waits for the GPU inside a capture");
  TORCH_CHECK(!stalled, operation, " would block for ever");
}

bool ComputesOnlyShapes() { return launch_observer != nullptr; }

void Report(const Launch& launch) {
  if (launch_observer) launch_observer(launch);
}

absl::Status ComputeOnlyShapes(std::function<void(const Launch&)> observer) {
  InstallDevices(1);
  launch_observer = std::move(observer);
  return absl::OkStatus();
}

void Stall(bool is_stalled) { stalled = is_stalled; }

}  // namespace dreamweir::nn::gpu::fake
