#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <vector>

#include "common/nn/distributed/collective.h"

namespace dreamweir::nn {

// Captures tensor operations, so that they can be run again on the same memory.
class GraphRecorder {
 public:
  virtual ~GraphRecorder() = default;

  virtual void Begin() = 0;
  // What replays the operations since Begin. They may or may not have taken effect.
  virtual std::function<void()> End() = 0;
};

// Stands between a computation and its ranks, so that it can be captured whole. Each collective
// ends one graph and begins the next, and runs by itself between their replays: so it keeps its
// deadline and its timing, with any backend.
class Recording final : public Collective {
 public:
  explicit Recording(Collective& ranks) : ranks_(ranks) {}

  // Talks to no other rank. If it throws, nothing is recorded.
  void Capture(GraphRecorder& recorder, absl::FunctionRef<void()> computation);
  void Replay() const;
  void Clear() { steps_.clear(); }
  bool empty() const { return steps_.empty(); }

  int rank() const override { return ranks_.rank(); }
  int size() const override { return ranks_.size(); }
  void AllReduce(const Tensor& tensor) override;
  void Broadcast(const Tensor& tensor) override;
  Tensor AllGather(const Tensor& tensor) override;
  Wait StartAllReduces(const std::vector<Tensor>& tensors) override;
  bool overlaps() const override { return recorder_ == nullptr; }

 private:
  void RunOrRecord(const std::function<void()>& collective);

  Collective& ranks_;
  GraphRecorder* recorder_ = nullptr;  // While capturing.
  std::vector<std::function<void()>> steps_;
};

}  // namespace dreamweir::nn
