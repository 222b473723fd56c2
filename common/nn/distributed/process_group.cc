#include "common/nn/distributed/process_group.h"

#ifndef USE_C10D_GLOO
#define USE_C10D_GLOO
#endif
#include <spdlog/spdlog.h>

#include <numeric>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "common/base/status.h"
#include "common/nn/core/streams.h"
#include "common/nn/kernels/cuda/runtime.h"

namespace dreamweir::nn {
namespace {

using Backend = c10::intrusive_ptr<c10d::Backend>;

class ProcessGroup final : public Collective {
 public:
  ProcessGroup(Backend gloo, Backend nccl) : gloo_(std::move(gloo)), nccl_(std::move(nccl)) {}
  // Unlike a shutdown, an abort does not wait for ranks that may be dead.
  ~ProcessGroup() override { ProcessGroup::Abort(); }

  void Abort() override {
    const absl::Status aborted = CatchExceptions([&] {
      if (nccl_) std::exchange(nccl_, {})->abort();
      return absl::OkStatus();
    });
    if (!aborted.ok()) spdlog::warn("NCCL could not be aborted: {}", aborted.message());
  }

  int rank() const override { return gloo_->getRank(); }
  int size() const override { return gloo_->getSize(); }

  void AllReduce(const Tensor& tensor) override { StartAllReduce(tensor)->wait(); }

  void Broadcast(const Tensor& tensor) override {
    std::vector<Tensor> tensors = {tensor.detach()};
    For(tensor).broadcast(tensors)->wait();
  }

  Tensor AllGather(const Tensor& tensor) override {
    std::vector<Tensor> inputs = {tensor.detach().contiguous()};
    std::vector<std::vector<Tensor>> outputs(1);
    for (int i = 0; i < size(); ++i) outputs[0].push_back(torch::empty_like(inputs[0]));
    For(tensor).allgather(outputs, inputs)->wait();
    return torch::stack(outputs[0]);
  }

  Wait StartAllReduces(const std::vector<Tensor>& tensors) override {
    std::vector<c10::intrusive_ptr<c10d::Work>> works;
    works.reserve(tensors.size());
    for (const Tensor& tensor : tensors) works.push_back(StartAllReduce(tensor));
    return [this, works, device = tensors.at(0).device()] {
      stopwatch_.Time(device, [&] {
        for (const auto& work : works) work->wait();
      });
    };
  }

  double TakeSecondsWaited() override {
    const std::vector<double> seconds = stopwatch_.Take();
    return std::accumulate(seconds.begin(), seconds.end(), 0.0);
  }

 private:
  c10d::Backend& For(const Tensor& tensor) const {
    TORCH_CHECK(tensor.is_cpu() || nccl_, "these ranks did not join with GPUs");
    return tensor.is_cpu() ? *gloo_ : *nccl_;
  }

  c10::intrusive_ptr<c10d::Work> StartAllReduce(const Tensor& tensor) const {
    std::vector<Tensor> tensors = {tensor.detach()};
    return For(tensor).allreduce(tensors);
  }

  Backend gloo_, nccl_;
  Stopwatch stopwatch_;
};

}  // namespace

std::unique_ptr<Collective> JoinProcessGroup(const c10::intrusive_ptr<c10d::Store>& store,
                                             const Membership& membership) {
  const auto& [rank, size, host, device, timeout] = membership;
  const auto within = [&](const char* prefix) {
    return c10::make_intrusive<c10d::PrefixStore>(prefix, store);
  };
  const auto options = c10d::ProcessGroupGloo::Options::create(absl::ToChronoMilliseconds(timeout));
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname(host));
  options->threads = 1;
  Backend gloo = c10::make_intrusive<c10d::ProcessGroupGloo>(within("gloo"), rank, size, options);
  if (device.is_cuda()) LimitWaitsForGpus(timeout);
  return std::make_unique<ProcessGroup>(
      std::move(gloo),
      device.is_cuda() ? gpu::MakeNccl(within("nccl"), rank, size, timeout) : Backend());
}

}  // namespace dreamweir::nn
