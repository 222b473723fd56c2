#pragma once

#include <absl/strings/cord.h>
#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/replay/table/schema.h"

namespace dreamweir::replay {

// Describes the rows [begin, end) that a table still holds of a gapless series of one writer's
// chunks.
struct Run {
  uint64_t stream = 0;
  uint64_t incarnation = 0;
  int64_t begin = 0;
  int64_t end = 0;
};

// Accumulates the data and parts of a Column message.
struct GrowingColumn {
  absl::Cord data;
  google::protobuf::RepeatedPtrField<v1::Part> parts;
};

// Holds consecutive rows of one stream in a table. Rows are identified by their numbers in the
// stream. A start is a row at which a sequence may begin: a multiple of the state interval.
class Chunk {
 public:
  // Copies `message`, which must match `schema`. The schema must outlive the chunk.
  Chunk(const v1::Chunk& message, const Schema& schema);

  // Returns the memory that a chunk of `message` takes, including its share of the table's indexes.
  static int64_t BytesFor(const v1::Chunk& message);

  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }
  int64_t bytes() const { return bytes_; }
  int64_t starts() const { return CountStarts(begin_, end_, schema_->state_interval); }
  // Returns the index of `start` among the chunk's starts.
  int64_t SlotOf(int64_t start) const {
    return CountStarts(begin_, start, schema_->state_interval);
  }

  // Appends rows [from, to) to `columns`, which are in the schema's order. Large parts are shared,
  // not copied.
  void AddRows(int64_t from, int64_t to, std::span<GrowingColumn> columns) const;

  // Returns a writable view of one start's states, back to back in the schema's order.
  std::span<char> StatesOf(int64_t start);

  // The Ring maintains these fields. `previous` and `next` are the chunk's neighbours in `run`.
  int64_t serial = 0;    // This counts the chunks that arrived earlier.
  int64_t position = 0;  // This counts the rows that arrived earlier.
  std::shared_ptr<Run> run;
  Chunk* previous = nullptr;
  Chunk* next = nullptr;

  // These fields serve the selection of sequences.
  std::vector<double> weights;  // Each start has one, in prioritized tables and queues only.
  absl::Time reserved_until = absl::InfinitePast();

 private:
  struct Extent {
    uint32_t size;
    bool compressed;
  };

  const Schema* schema_;
  int64_t begin_, end_, bytes_;
  absl::Cord body_;  // This flat cord holds all columns, back to back.
  std::vector<Extent> extents_;
  std::string states_;
};

// Locates the row at which a sequence starts. It is valid until its chunk is evicted.
struct Start {
  v1::RowKey key() const;

  Chunk* chunk;
  int64_t row;
};

}  // namespace dreamweir::replay
