#include "common/nn/distributed/gradient_averager.h"

#include <absl/cleanup/cleanup.h>
#include <torch/autograd.h>

namespace dreamweir::nn {

class GradientAverager::Hook final : public torch::autograd::PostAccumulateGradHook {
 public:
  Hook(GradientAverager& averager, int64_t bucket) : averager_(averager), bucket_(bucket) {}
  void operator()(const Tensor& /*parameter*/) override { averager_.CountGradient(bucket_); }

 private:
  GradientAverager& averager_;
  int64_t bucket_;
};

GradientAverager::GradientAverager(const FlatParameters& parameters, Collective& ranks,
                                   int64_t bucket_bytes)
    : parameters_(parameters), ranks_(ranks) {
  if (ranks.size() == 1) return;
  int64_t begin = 0;
  for (const auto& [name, parameter] : parameters.named()) {
    const int64_t first = parameter.grad().storage_offset();
    const int64_t end = first + parameter.numel();
    if (buckets_.empty() || (end - begin) * parameter.element_size() > bucket_bytes) {
      buckets_.emplace_back();
      begin = first;
    }
    buckets_.back().gradients = parameters.gradients().slice(0, begin, end);
    ++buckets_.back().tensors;
    torch::autograd::impl::set_post_acc_grad_hooks(
        parameter, std::make_unique<Hook>(*this, std::ssize(buckets_) - 1));
  }
}

GradientAverager::~GradientAverager() {
  for (const auto& [name, parameter] : parameters_.named()) {
    torch::autograd::impl::set_post_acc_grad_hooks(parameter, nullptr);
  }
}

void GradientAverager::Backward(const Tensor& loss, const Tensor& weights) {
  parameters_.gradients().zero_();
  if (ranks_.size() == 1) return loss.backward(weights);

  for (Bucket& bucket : buckets_) bucket.missing = bucket.tensors;
  completed_.clear();
  sent_ = 0;
  waits_.clear();
  {
    in_pass_ = true;
    const absl::Cleanup leave = [&] { in_pass_ = false; };
    loss.backward(weights);
  }
  if (order_.empty()) AgreeOnOrder();
  Send(/*all=*/true);
  for (const Collective::Wait& wait : waits_) wait();
  parameters_.gradients().div_(ranks_.size());
}

void GradientAverager::Average(absl::FunctionRef<void()> add_gradients) {
  parameters_.gradients().zero_();
  add_gradients();
  if (ranks_.size() == 1) return;
  ranks_.StartAllReduces({parameters_.gradients()})();
  parameters_.gradients().div_(ranks_.size());
}

void GradientAverager::CountGradient(int64_t bucket) {
  if (!in_pass_ || --buckets_[bucket].missing > 0) return;
  completed_.push_back(bucket);
  if (ranks_.overlaps()) Send(/*all=*/false);
}

void GradientAverager::Send(bool all) {
  std::vector<Tensor> tensors;
  for (; sent_ < order_.size() && (all || buckets_[order_[sent_]].missing == 0); ++sent_) {
    tensors.push_back(buckets_[order_[sent_]].gradients);
  }
  if (!tensors.empty()) waits_.push_back(ranks_.StartAllReduces(tensors));
}

void GradientAverager::AgreeOnOrder() {
  for (int64_t bucket = 0; bucket < std::ssize(buckets_); ++bucket) {
    if (buckets_[bucket].missing > 0) completed_.push_back(bucket);  // It has an unused parameter.
  }
  order_ = completed_;
  ranks_.Broadcast(torch::from_blob(order_.data(), {std::ssize(order_)}, torch::kInt64));
}

}  // namespace dreamweir::nn
