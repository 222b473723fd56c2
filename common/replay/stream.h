#pragma once

#include <cstdint>
#include <deque>

#include "common/data/array.h"

namespace dreamweir::replay {

// Consecutive rows of one environment. Every array is [rows, ...].
struct Rows {
  Arrays columns;
  Arrays states;

  int64_t count() const { return columns.begin()->second.rows(); }
  // Of memory, bookkeeping included.
  int64_t bytes() const;
};

// An unbroken run of rows, which grows at one end and is evicted from the other. Rows are numbered
// from 0 and keep their numbers. The caller sees to it that all arrays have the same row types.
class Stream {
 public:
  int64_t begin() const { return chunks_.empty() ? end_ : chunks_.front().first; }
  int64_t end() const { return end_; }
  bool empty() const { return chunks_.empty(); }

  void Append(Rows rows);
  // Removes what was appended first.
  Rows PopOldest();

  // Fills entry `slot` of `sample`, whose columns are [slots, length, ...] and whose states are
  // [slots, ...], from the rows that start at `first`. They must be held.
  void Read(int64_t first, int64_t slot, Rows& sample) const;

  // Writes entry `slot` of `states`, each [slots, length, ...], to the rows that start at `first`,
  // as far as they are held.
  void WriteStates(int64_t first, int64_t slot, const Arrays& states);

 private:
  struct Chunk {
    int64_t first;
    Rows rows;
  };

  // Calls visit(chunk's rows, index in them, index in the range, count) for each held part of a
  // range.
  template <typename Chunks, typename Visit>
  static void ForEachPart(Chunks& chunks, int64_t first, int64_t length, Visit visit);

  std::deque<Chunk> chunks_;
  int64_t end_ = 0;
};

}  // namespace dreamweir::replay
