#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <deque>
#include <map>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/base/seeds.h"
#include "common/replay/stream.h"

namespace dreamweir::replay {

// replay.proto describes the fields of these three.
struct Chunk {
  uint64_t stream = 0;
  uint64_t incarnation = 0;
  int64_t sequence = 0;
  Rows rows;
};

struct RowKey {
  uint64_t table_incarnation = 0;
  uint64_t stream_serial = 0;
  int64_t row = 0;
};

struct Sample {
  double mass = 0;
  std::vector<RowKey> keys;
  Rows rows;
};

// A circular buffer of rows, sampled as fixed-length sequences. Thread-safe; no call waits.
class Table {
 public:
  struct Usage {
    int64_t bytes = 0;
    int64_t rows = 0;
    int64_t appended_rows = 0;
    int64_t sampled_rows = 0;
  };

  Table(int64_t capacity_bytes, uint64_t seed) : capacity_(capacity_bytes), random_(seed) {}

  // Stores `chunk`, evicting the oldest rows to stay in budget. A chunk seen before is acknowledged
  // and dropped. InvalidArgument if its arrays differ from those of the first chunk.
  absl::Status Append(Chunk chunk) ABSL_LOCKS_EXCLUDED(mutex_);

  // Draws uniformly from all runs of `length` rows that one writer sent without a gap; none if
  // there is none yet. FailedPrecondition if there is none although the table is full.
  absl::StatusOr<Sample> Draw(int64_t count, int64_t length) ABSL_LOCKS_EXCLUDED(mutex_);

  // `states` are [keys, rows, ...], for the rows from each key on. Rows that are gone are passed
  // over.
  absl::Status UpdateStates(std::span<const RowKey> keys, const Arrays& states)
      ABSL_LOCKS_EXCLUDED(mutex_);

  Usage usage() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  using RowTypes = std::map<std::string, ArrayType, std::less<>>;

  struct Writer {
    int64_t next_sequence = 0;
    uint64_t serial = 0;  // Of the stream that it appends to; 0 before the first chunk.
  };

  absl::Status Admit(const Rows& rows) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EvictOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Rows> BlankSample(int64_t count, int64_t length) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t capacity_;
  const uint64_t incarnation_ = UniqueId();

  mutable absl::Mutex mutex_;
  std::mt19937_64 random_ ABSL_GUARDED_BY(mutex_);
  RowTypes column_types_ ABSL_GUARDED_BY(mutex_);
  RowTypes state_types_ ABSL_GUARDED_BY(mutex_);
  std::map<std::pair<uint64_t, uint64_t>, Writer> writers_ ABSL_GUARDED_BY(mutex_);
  std::map<uint64_t, Stream> streams_ ABSL_GUARDED_BY(mutex_);
  std::deque<uint64_t> arrivals_
      ABSL_GUARDED_BY(mutex_);  // Each held chunk's serial, oldest first.
  uint64_t last_serial_ ABSL_GUARDED_BY(mutex_) = 0;
  Usage usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dreamweir::replay
