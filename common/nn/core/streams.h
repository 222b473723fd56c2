// Ordering and timing of work that a device does behind the program's back. On a CPU, where work is
// done when a call returns, these cost nothing.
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

// A point in the calling thread's stream.
class Fence {
 public:
  Fence() = default;
  explicit Fence(torch::Device device);

  // Makes the calling thread's stream, or the thread itself, wait until that point is passed.
  void HoldStream() const;
  void HoldThread() const;

 private:
  friend class Stopwatch;

  std::shared_ptr<c10::Event> event_;
};

// From now on, a thread's wait for a GPU throws after `limit`. A process with other ranks needs
// that: a GPU waits for a lost rank without end, and so would a copy from it.
void LimitWaitsForGpus(absl::Duration limit);
// Under such a limit, waits for the calling thread's stream, after which a copy cannot hang.
void AwaitRanks(torch::Device device);

// Times work on a device without waiting for it.
class Stopwatch {
 public:
  void Time(torch::Device device, absl::FunctionRef<void()> work);

  // The seconds of each piece of work that has ended since the last call.
  std::vector<double> Take();

 private:
  std::deque<std::pair<Fence, Fence>> running_;
  std::vector<double> seconds_;
};

// Moves tensors between the host and a device on a stream of its own, beside the computation.
// Uploads go through two sets of pinned buffers in turn. For one thread.
class AsyncCopier {
 public:
  // Tensors that another stream is still writing.
  struct PendingTensors {
    // For use on the calling thread's stream.
    Tensors Open() const;

    Tensors tensors;
    Fence written;
  };

  explicit AsyncCopier(torch::Device device);

  // Contiguous copies, of the same types. `tensors` may be freed at once.
  PendingTensors Upload(const Tensors& tensors);
  Arrays Download(const PendingTensors& pending) const;

 private:
  torch::Device device_;
  std::optional<c10::Stream> stream_;
  std::array<PendingTensors, 2> staging_;  // Whose fence says when a set has been read.
  size_t uploads_ = 0;
};

}  // namespace dreamweir::nn
