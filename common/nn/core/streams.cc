#include "common/nn/core/streams.h"

#include <absl/time/clock.h>
#include <c10/core/StreamGuard.h>

#include <atomic>
#include <cmath>

#include "common/base/waiting.h"

namespace dreamweir::nn {
namespace {

std::atomic<double> longest_wait_seconds = INFINITY;

c10::Stream CurrentStream(torch::Device device) {
  return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

}  // namespace

Fence::Fence(torch::Device device) {
  if (device.is_cpu()) return;
  // BACKEND_DEFAULT gives the event a timestamp, which Stopwatch reads.
  event_ = std::make_shared<c10::Event>(device.type(), c10::EventFlag::BACKEND_DEFAULT);
  event_->record(CurrentStream(device));
}

void Fence::HoldStream() const {
  if (event_ != nullptr) event_->block(CurrentStream(event_->device()));
}

void Fence::HoldThread() const {
  if (event_ == nullptr) return;
  const absl::Duration limit = absl::Seconds(longest_wait_seconds.load());
  if (limit == absl::InfiniteDuration()) return event_->synchronize();
  for (const absl::Time deadline = SteadyNow() + limit; !event_->query();
       absl::SleepFor(absl::Microseconds(100))) {
    TORCH_CHECK(SteadyNow() < deadline, "the GPU has not ended its work within ",
                absl::FormatDuration(limit), "; it may be waiting for a lost rank");
  }
}

void LimitWaitsForGpus(absl::Duration limit) {
  longest_wait_seconds = absl::ToDoubleSeconds(limit);
}

void AwaitRanks(torch::Device device) {
  if (std::isfinite(longest_wait_seconds.load())) Fence(device).HoldThread();
}

void Stopwatch::Time(torch::Device device, absl::FunctionRef<void()> work) {
  const absl::Time start = SteadyNow();
  const Fence before(device);
  work();
  if (device.is_cpu()) return seconds_.push_back(absl::ToDoubleSeconds(SteadyNow() - start));
  running_.emplace_back(before, Fence(device));
}

std::vector<double> Stopwatch::Take() {
  for (; !running_.empty() && running_.front().second.event_->query(); running_.pop_front()) {
    const auto& [before, after] = running_.front();
    seconds_.push_back(before.event_->elapsedTime(*after.event_) / 1000);
  }
  return std::exchange(seconds_, {});
}

Tensors AsyncCopier::PendingTensors::Open() const {
  written.HoldStream();
  for (const auto& [name, tensor] : tensors) {
    // Otherwise the allocator could reuse its memory on the other stream while this one reads it.
    if (!tensor.is_cpu()) tensor.record_stream(CurrentStream(tensor.device()));
  }
  return tensors;
}

AsyncCopier::AsyncCopier(torch::Device device) : device_(device) {
  if (!device.is_cpu())
    stream_ = c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device);
}

AsyncCopier::PendingTensors AsyncCopier::Upload(const Tensors& tensors) {
  PendingTensors pending;
  if (device_.is_cpu()) {
    for (const auto& [name, tensor] : tensors)
      pending.tensors[name] = tensor.clone(torch::MemoryFormat::Contiguous);
    return pending;
  }
  const c10::OptionalStreamGuard guard(stream_);
  PendingTensors& staging = staging_[uploads_++ % staging_.size()];
  staging.written.HoldThread();
  for (const auto& [name, tensor] : tensors) {
    Tensor& pinned = staging.tensors[name];
    if (!pinned.defined() || pinned.sizes() != tensor.sizes() || pinned.dtype() != tensor.dtype()) {
      pinned = torch::empty(tensor.sizes(), tensor.options().pinned_memory(true));
    }
    pending.tensors[name] = pinned.copy_(tensor).to(device_, /*non_blocking=*/true, /*copy=*/true);
  }
  staging.written = pending.written = Fence(device_);
  return pending;
}

Arrays AsyncCopier::Download(const PendingTensors& pending) const {
  const c10::OptionalStreamGuard guard(stream_);
  return ToArrays(pending.Open());
}

}  // namespace dreamweir::nn
