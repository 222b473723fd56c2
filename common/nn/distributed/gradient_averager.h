#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "common/nn/core/parameters.h"
#include "common/nn/distributed/collective.h"

namespace dreamweir::nn {

// Runs backward passes and averages their gradients over the ranks. The flat gradient buffer is cut
// into buckets, and each bucket's all-reduce starts as soon as its gradients are complete, while
// the pass continues.
class GradientAverager {
 public:
  // `parameters` and `ranks` must outlive the averager. A tensor larger than `bucket_bytes` gets a
  // bucket of its own.
  GradientAverager(const FlatParameters& parameters, Collective& ranks, int64_t bucket_bytes);
  GradientAverager(const GradientAverager&) = delete;
  ~GradientAverager();

  // Replaces the gradients with the mean over ranks of the gradients of `loss`. `loss` is a scalar,
  // or a tensor of terms to be summed with `weights`.
  void Backward(const Tensor& loss, const Tensor& weights = {});
  // Does the same without autograd: `add_gradients` adds this rank's to the zeroed gradients.
  void Average(absl::FunctionRef<void()> add_gradients);

 private:
  class Hook;

  struct Bucket {
    Tensor gradients;
    int tensors = 0;
    int missing = 0;  // Counts the gradients that this pass has yet to produce.
  };

  void CountGradient(int64_t bucket);
  // Starts the all-reduces of the next buckets in order_: all that remain if `all`, and otherwise
  // those before the first incomplete one.
  void Send(bool all);
  void AgreeOnOrder();

  const FlatParameters& parameters_;
  Collective& ranks_;
  std::vector<Bucket> buckets_;
  // All ranks must send the buckets in one order: that in which rank 0's first pass completed them.
  std::vector<int64_t> order_;

  bool in_pass_ = false;
  std::vector<int64_t> completed_;
  size_t sent_ = 0;
  std::vector<Collective::Wait> waits_;
};

}  // namespace dreamweir::nn
