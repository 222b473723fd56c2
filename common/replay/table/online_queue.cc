#include "common/replay/table/online_queue.h"

#include <algorithm>

namespace dreamweir::replay {
namespace {

// A reader that falls further behind misses the oldest, which are no longer new.
constexpr size_t kMostWaiting = 16384;

int64_t RoundUp(int64_t number, int64_t step) { return (number + step - 1) / step * step; }

}  // namespace

void OnlineQueue::Pushed(Chunk& chunk) {
  const int64_t step = RoundUp(std::max<int64_t>(1, window_.length - 1), window_.stride);
  const int64_t first = std::max<int64_t>(0, chunk.begin() - window_.length + 1);
  v1::RowKey key = Start{&chunk, chunk.begin()}.key();
  for (int64_t row = RoundUp(first, step); row + window_.length <= chunk.end(); row += step) {
    key.set_row(row);
    starts_.push_back(key);
    if (starts_.size() > kMostWaiting) starts_.pop_front();
  }
}

std::optional<Start> OnlineQueue::Pop(const Ring& ring) {
  while (!starts_.empty()) {
    const Start start{ring.Find(starts_.front()), starts_.front().row()};
    starts_.pop_front();
    if (start.chunk != nullptr && window_.FitsAt(*start.chunk->run, start.row)) return start;
  }
  return std::nullopt;
}

}  // namespace dreamweir::replay
