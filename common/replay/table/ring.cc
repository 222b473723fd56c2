#include "common/replay/table/ring.h"

namespace dreamweir::replay {
namespace {

// Writers come and go, so only this many, or twice as many, are remembered once their rows are
// gone.
constexpr size_t kRememberedWriters = 50'000;

}  // namespace

absl::StatusOr<bool> Ring::HasSeen(const v1::RowKey& first, int64_t rows) const {
  const int64_t end = first.row() + rows;
  const Chunk* held = FindFrom(first);
  bool some = held != nullptr && held->begin() < end;
  bool all = some && held->begin() <= first.row() && end <= held->run->end;
  for (const auto& generation : evicted_) {
    const auto found = generation.find({first.stream(), first.incarnation()});
    if (found == generation.end() || first.row() >= found->second) continue;
    some = true;
    all |= end <= found->second;
  }
  if (some == all) return all;
  return InvalidArgument("rows ", first.row(), " to ", end - 1, " of stream ", first.stream(),
                         " overlap rows that were sent before; a writer that starts again needs a "
                         "new incarnation");
}

Chunk& Ring::Push(const v1::RowKey& first, Chunk chunk) {
  const Writer writer(first.stream(), first.incarnation());
  Chunk& stored = chunks_.emplace_back(std::move(chunk));
  stored.serial = next_serial_++;
  stored.position = std::exchange(next_position_, next_position_ + stored.end() - stored.begin());
  bytes_ += stored.bytes();
  if (const auto before = by_last_row_.find({writer, stored.begin() - 1});
      before != by_last_row_.end()) {
    stored.previous = before->second;
    stored.previous->next = &stored;
    stored.run = stored.previous->run;
  } else {
    stored.run = std::make_shared<Run>(Run{first.stream(), first.incarnation(), stored.begin()});
  }
  stored.run->end = stored.end();
  by_last_row_[{writer, stored.end() - 1}] = &stored;
  return stored;
}

void Ring::PopOldest() {
  const Chunk& oldest = chunks_.front();
  const Writer writer(oldest.run->stream, oldest.run->incarnation);
  if (evicted_[0].size() >= kRememberedWriters) evicted_[1] = std::exchange(evicted_[0], {});
  int64_t& evicted_end = evicted_[0][writer];
  evicted_end = std::max(evicted_end, oldest.end());

  by_last_row_.erase({writer, oldest.end() - 1});
  oldest.run->begin = oldest.end();
  if (oldest.next != nullptr) oldest.next->previous = nullptr;
  bytes_ -= oldest.bytes();
  chunks_.pop_front();
}

Chunk* Ring::Find(const v1::RowKey& key) const {
  Chunk* const chunk = FindFrom(key);
  return chunk != nullptr && chunk->begin() <= key.row() ? chunk : nullptr;
}

Chunk* Ring::FindFrom(const v1::RowKey& key) const {
  const Writer writer(key.stream(), key.incarnation());
  const auto found = by_last_row_.lower_bound({writer, key.row()});
  return found != by_last_row_.end() && found->first.first == writer ? found->second : nullptr;
}

}  // namespace dreamweir::replay
