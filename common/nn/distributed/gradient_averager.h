#pragma once

#include <vector>

#include "common/nn/core/parameters.h"
#include "common/nn/distributed/collective.h"

namespace dreamweir::nn {

// Runs backward passes whose gradients end up averaged over the ranks. The flat buffer is cut into
// buckets, and each is sent off as soon as its gradients are complete, while the pass goes on.
class GradientAverager {
 public:
  // `parameters` and `ranks` must outlive it. A tensor larger than `bucket_bytes` is a bucket of
  // its own.
  GradientAverager(const FlatParameters& parameters, Collective& ranks, int64_t bucket_bytes);
  GradientAverager(const GradientAverager&) = delete;
  ~GradientAverager();

  // Replaces the gradients with the mean of those of each rank's `loss`: a scalar, or terms
  // to be summed with `weights`.
  void Backward(const Tensor& loss, const Tensor& weights = {});

 private:
  class Hook;

  struct Bucket {
    Tensor gradients;
    int tensors = 0;
    int missing = 0;  // In this pass.
  };

  void CountGradient(int64_t bucket);
  // Starts the sums of the next buckets in order_: all that are left, or as far as they are
  // complete.
  void Send(bool all);
  void AgreeOnOrder();

  const FlatParameters& parameters_;
  Collective& ranks_;
  std::vector<Bucket> buckets_;
  // All ranks must send in one order: that in which the first rank's first pass completed them.
  std::vector<int64_t> order_;

  bool in_pass_ = false;
  std::vector<int64_t> completed_;
  size_t sent_ = 0;
  std::vector<Collective::Wait> waits_;
};

}  // namespace dreamweir::nn
