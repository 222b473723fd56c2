#pragma once

#include <functional>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// The ranks that train one model. All must make the same calls in the same order. With tensors on
// the CPU, a call throws if a rank is lost. With tensors on a GPU, it holds up the current stream
// and not the thread, and what throws is the next wait for that stream: see AwaitRanks. This base
// class is a group of one.
class Collective {
 public:
  using Wait = std::function<void()>;

  virtual ~Collective() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // In place. Every rank ends with the same bits.
  virtual void AllReduce(const Tensor& /*tensor*/) {}
  virtual void Broadcast(const Tensor& /*tensor*/) {}

  // [ranks, ...]
  virtual Tensor AllGather(const Tensor& tensor) { return tensor.unsqueeze(0); }

  // Sums gradients in the background. They must be left alone until the result has been called.
  virtual Wait StartAllReduces(const std::vector<Tensor>& /*tensors*/) {
    return [] {};
  }
  // Whether StartAllReduces may be called from within a backward pass.
  virtual bool overlaps() const { return true; }
  // The time for which those sums have held up the computation, since the last call.
  virtual double TakeSecondsWaited() { return 0; }

  // After a failure: frees a GPU that waits for a lost rank. No other call may follow.
  virtual void Abort() {}
};

}  // namespace dreamweir::nn
