#pragma once

#include <deque>
#include <optional>

#include "common/replay/selectors/selector.h"

namespace dreamweir::replay {

// DreamerV3's online queue: the new sequences of one window, oldest first. Each begins at the last
// row of the one before, so that every step is in one.
class OnlineQueue {
 public:
  explicit OnlineQueue(const Window& window) : window_(window) {}

  const Window& window() const { return window_; }

  // Notes the sequences that end in `chunk`, which the ring has just taken.
  void Pushed(Chunk& chunk);
  // Takes the oldest that `ring` still holds.
  std::optional<Start> Pop(const Ring& ring);

 private:
  Window window_;
  std::deque<v1::RowKey> starts_;
};

}  // namespace dreamweir::replay
