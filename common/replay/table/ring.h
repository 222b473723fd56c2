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

// Chunks in the order of their arrival, each linked to its neighbours in its stream. A chunk stays
// where it is until it is popped.
class Ring {
 public:
  std::deque<Chunk>& chunks() { return chunks_; }
  int64_t bytes() const { return bytes_; }
  int64_t rows() const { return chunks_.empty() ? 0 : next_position_ - chunks_.front().position; }
  int64_t oldest_serial() const { return next_serial_ - std::ssize(chunks_); }
  int64_t next_serial() const { return next_serial_; }
  int64_t next_position() const { return next_position_; }

  // Whether these rows were pushed before. InvalidArgument if only some were.
  absl::StatusOr<bool> HasSeen(const v1::RowKey& first, int64_t rows) const;

  // Its rows must be new.
  Chunk& Push(const v1::RowKey& first, Chunk chunk);
  void PopOldest();

  // The chunk that holds a row, or null.
  Chunk* Find(const v1::RowKey& key) const;
  // The same, or else the next one of that incarnation.
  Chunk* FindFrom(const v1::RowKey& key) const;

 private:
  using Writer = std::pair<uint64_t, uint64_t>;

  std::deque<Chunk> chunks_;
  absl::btree_map<std::pair<Writer, int64_t>, Chunk*> by_last_row_;
  // Where the evicted rows of the recent writers end: the current generation, and the one before.
  std::array<absl::flat_hash_map<Writer, int64_t>, 2> evicted_;
  int64_t bytes_ = 0;
  int64_t next_serial_ = 0;
  int64_t next_position_ = 0;
};

}  // namespace dreamweir::replay
