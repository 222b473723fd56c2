#include "common/nn/process_group.h"

#ifndef USE_C10D_GLOO
#define USE_C10D_GLOO
#endif
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

namespace dreamweir::nn {
namespace {

class ProcessGroup final : public Collective {
 public:
  explicit ProcessGroup(c10::intrusive_ptr<c10d::Backend> backend) : backend_(std::move(backend)) {}

  int rank() const override { return backend_->getRank(); }
  int size() const override { return backend_->getSize(); }

  void Sum(const Tensor& tensor) override {
    std::vector<Tensor> tensors = {tensor.detach()};
    backend_->allreduce(tensors)->wait();
  }

  void CopyFromFirstRank(const Tensor& tensor) override {
    std::vector<Tensor> tensors = {tensor.detach()};
    backend_->broadcast(tensors)->wait();
  }

  Tensor Gather(const Tensor& tensor) override {
    std::vector<Tensor> inputs = {tensor.detach().contiguous()};
    std::vector<std::vector<Tensor>> outputs(1);
    for (int i = 0; i < size(); ++i) outputs[0].push_back(torch::empty_like(inputs[0]));
    backend_->allgather(outputs, inputs)->wait();
    return torch::stack(outputs[0]);
  }

 private:
  c10::intrusive_ptr<c10d::Backend> backend_;
};

}  // namespace

std::unique_ptr<Collective> JoinProcessGroup(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                             int size, const std::string& host,
                                             absl::Duration timeout) {
  const auto options = c10d::ProcessGroupGloo::Options::create(absl::ToChronoMilliseconds(timeout));
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname(host));
  options->threads = 1;
  return std::make_unique<ProcessGroup>(
      c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options));
}

}  // namespace dreamweir::nn
