// The fake GPUs' NCCL, which is Gloo on their memory.
#ifndef USE_C10D_GLOO
#define USE_C10D_GLOO
#endif
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "common/nn/kernels/cuda/fake/device.h"
#include "common/nn/kernels/cuda/fake/memory.h"
#include "common/nn/kernels/cuda/runtime.h"

namespace dreamweir::nn::gpu {
namespace {

using Work = c10::intrusive_ptr<c10d::Work>;

class FakeNccl final : public c10d::Backend {
 public:
  explicit FakeNccl(c10::intrusive_ptr<Backend> gloo)
      : Backend(gloo->getRank(), gloo->getSize()), gloo_(std::move(gloo)) {}

  Work allreduce(std::vector<Tensor>& tensors, const c10d::AllreduceOptions& options) override {
    std::vector<Tensor> views = OnHost(tensors);
    return Ended(gloo_->allreduce(views, options));
  }
  Work broadcast(std::vector<Tensor>& tensors, const c10d::BroadcastOptions& options) override {
    std::vector<Tensor> views = OnHost(tensors);
    return Ended(gloo_->broadcast(views, options));
  }
  Work allgather(std::vector<std::vector<Tensor>>& outputs, std::vector<Tensor>& inputs,
                 const c10d::AllgatherOptions& options) override {
    std::vector<std::vector<Tensor>> gathered = {OnHost(outputs.at(0))};
    std::vector<Tensor> views = OnHost(inputs);
    return Ended(gloo_->allgather(gathered, views, options));
  }

 private:
  // Host views do not keep their memory alive, so no collective goes on in the background.
  static Work Ended(Work work) {
    work->wait();
    return work;
  }

  std::vector<Tensor> OnHost(const std::vector<Tensor>& tensors) const {
    TORCH_CHECK(fake::GraphOf(device_) == nullptr, "a collective was called inside a capture");
    std::vector<Tensor> views;
    for (const Tensor& tensor : tensors) {
      TORCH_CHECK(tensor.is_non_overlapping_and_dense(), "NCCL was given a strided tensor");
      fake::Touch(tensor.data_ptr(), device_, "NCCL");
      views.push_back(fake::HostView(tensor));
    }
    return views;
  }

  const c10::intrusive_ptr<Backend> gloo_;
  const c10::Device device_ = fake::Resolve(c10::kCUDA);
};

}  // namespace

c10::intrusive_ptr<c10d::Backend> MakeNccl(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                           int size, absl::Duration timeout) {
  const auto options = c10d::ProcessGroupGloo::Options::create(absl::ToChronoMilliseconds(timeout));
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1"));
  options->threads = 1;
  return c10::make_intrusive<FakeNccl>(
      c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options));
}

}  // namespace dreamweir::nn::gpu
