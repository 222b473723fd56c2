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
  // Ends the capture, and returns a function that replays the operations since Begin(). The capture
  // itself may or may not have executed them.
  virtual std::function<void()> End() = 0;
};

// Wraps a Collective so that a computation that communicates can be captured whole. Each collective
// operation ends one graph and begins the next, and runs uncaptured between their replays. It
// therefore keeps its timeout and its timing, with any backend. `ranks` must outlive the recording.
class Recording final : public Collective {
 public:
  explicit Recording(Collective& ranks) : ranks_(ranks) {}

  // Records `computation` without communicating with any other rank. If it throws, the recording is
  // left empty.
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
  GraphRecorder* recorder_ = nullptr;  // It is null except during Capture().
  std::vector<std::function<void()>> steps_;
};

}  // namespace dreamweir::nn
