#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <deque>
#include <tuple>
#include <utility>

#include "common/replay/table/chunk.h"

namespace dreamweir::replay {

// Owns chunks in the order of their arrival, and links each to its neighbours in its stream. A
// pointer to a chunk stays valid until that chunk is popped. Not thread-safe.
class Ring {
 public:
  std::deque<Chunk>& chunks() { return chunks_; }
  int64_t bytes() const { return bytes_; }
  int64_t rows() const { return chunks_.empty() ? 0 : next_position_ - chunks_.front().position; }
  int64_t oldest_serial() const { return next_serial_ - std::ssize(chunks_); }
  int64_t next_serial() const { return next_serial_; }
  int64_t next_position() const { return next_position_; }

  // Returns whether the `rows` rows from `first` on were pushed before, or InvalidArgument if only
  // some were.
  absl::StatusOr<bool> HasSeen(const v1::RowKey& first, int64_t rows) const;

  // Appends `chunk`, whose rows must not have been pushed before, and returns the stored chunk.
  Chunk& Push(const v1::RowKey& first, Chunk chunk);
  void PopOldest();

  // Returns the chunk that holds the row `key`, or null.
  Chunk* Find(const v1::RowKey& key) const;
  // Returns the chunk that holds the row `key`, or else the next chunk of the same stream and
  // incarnation, or null.
  Chunk* FindFrom(const v1::RowKey& key) const;

 private:
  using Writer = std::pair<uint64_t, uint64_t>;

  std::deque<Chunk> chunks_;
  absl::btree_map<std::pair<Writer, int64_t>, Chunk*> by_last_row_;
  // Maps recent writers to the end of their evicted rows, so that HasSeen() still recognizes those.
  // When the first map is full, it replaces the second.
  std::array<absl::flat_hash_map<Writer, int64_t>, 2> evicted_;
  int64_t bytes_ = 0;
  int64_t next_serial_ = 0;
  int64_t next_position_ = 0;
};

}  // namespace dreamweir::replay
