#pragma once

#include <deque>
#include <optional>

#include "common/replay/selectors/selector.h"

namespace dreamweir::replay {

// Implements DreamerV3's online queue, which holds the new sequences of one window, oldest first.
// Each begins at the last row of the one before, rounded up to the window's stride, so that with a
// stride of 1 every step is in a sequence.
class OnlineQueue {
 public:
  explicit OnlineQueue(const Window& window) : window_(window) {}

  const Window& window() const { return window_; }

  // Enqueues the sequences that end in `chunk`, which has just been pushed to the ring.
  void Pushed(Chunk& chunk);
  // Removes and returns the oldest sequence that `ring` still holds, or nullopt if there is none.
  std::optional<Start> Pop(const Ring& ring);

 private:
  Window window_;
  std::deque<v1::RowKey> starts_;
};

}  // namespace dreamweir::replay
