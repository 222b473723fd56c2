// Orders and times work that a GPU runs asynchronously. On a CPU, where work is done when a call
// returns, these classes cost nothing.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>
#include <c10/core/Event.h>

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// Marks the point that the calling thread's stream has reached at construction, as a CUDA event.
class Fence {
 public:
  Fence() = default;
  explicit Fence(torch::Device device);

  // HoldStream() makes the calling thread's stream wait until that point is passed. HoldThread()
  // blocks the thread itself, and throws at the limit set by LimitWaitsForGpus().
  void HoldStream() const;
  void HoldThread() const;

 private:
  friend class Stopwatch;

  std::shared_ptr<c10::Event> event_;
};

// Makes every later wait for a GPU in this process throw after `limit`. Training on several ranks
// needs this: a GPU waits forever for a lost rank, and so would a copy from that GPU.
void LimitWaitsForGpus(absl::Duration limit);
// Waits for the calling thread's stream if LimitWaitsForGpus() has set a limit, so that a copy that
// follows cannot hang. Does nothing otherwise.
void AwaitRanks(torch::Device device);

// Times work on a device without waiting for it.
class Stopwatch {
 public:
  void Time(torch::Device device, absl::FunctionRef<void()> work);

  // Returns the duration in seconds of each piece of work that has finished since the last call.
  std::vector<double> Take();

 private:
  std::deque<std::pair<Fence, Fence>> running_;
  std::vector<double> seconds_;
};

// Copies tensors between the host and a device on its own stream, so that copies overlap with
// computation. Uploads alternate between two sets of pinned buffers. It is not thread-safe.
class AsyncCopier {
 public:
  // Holds tensors that another stream may still be writing.
  struct PendingTensors {
    // Makes the calling thread's stream wait for the writes, and returns the tensors for use on it.
    Tensors Open() const;

    Tensors tensors;
    Fence written;
  };

  explicit AsyncCopier(torch::Device device);

  // Starts contiguous copies to the device, with the same dtypes. The caller may free `tensors` as
  // soon as this returns.
  PendingTensors Upload(const Tensors& tensors);
  // Waits for `pending`, and returns copies of its tensors on the host.
  Arrays Download(const PendingTensors& pending) const;

 private:
  torch::Device device_;
  std::optional<c10::Stream> stream_;
  std::array<PendingTensors, 2> staging_;  // A set's fence says when it may be overwritten.
  size_t uploads_ = 0;
};

}  // namespace dreamweir::nn
