#pragma once

#include <functional>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// Provides collective operations among the ranks that train one model. All ranks must make the same
// calls in the same order. This base class is a group of one rank.
//
// With CPU tensors, a call throws if a rank is lost. With GPU tensors, a call blocks the current
// stream and not the thread, so it is the next wait for that stream that throws: see AwaitRanks().
class Collective {
 public:
  using Wait = std::function<void()>;

  virtual ~Collective() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // AllReduce() sums `tensor` over the ranks, and Broadcast() copies it from rank 0. Both work in
  // place, and leave the same bits on every rank.
  virtual void AllReduce(const Tensor& /*tensor*/) {}
  virtual void Broadcast(const Tensor& /*tensor*/) {}

  // Returns every rank's `tensor`, stacked as [ranks, ...].
  virtual Tensor AllGather(const Tensor& tensor) { return tensor.unsqueeze(0); }

  // Starts summing gradients over the ranks, in place and in the background. The caller must not
  // touch the tensors until it has called the returned function.
  virtual Wait StartAllReduces(const std::vector<Tensor>& /*tensors*/) {
    return [] {};
  }
  // Returns whether StartAllReduces() may be called from within a backward pass.
  virtual bool overlaps() const { return true; }
  // Returns how long the computation has waited for StartAllReduces() since the last call.
  virtual double TakeSecondsWaited() { return 0; }

  // Releases a GPU that waits for a lost rank, after a failure. No other call may follow.
  virtual void Abort() {}
};

}  // namespace dreamweir::nn
