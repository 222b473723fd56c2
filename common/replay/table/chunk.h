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

// The rows that are held of an unbroken series of chunks.
struct Run {
  uint64_t stream = 0;
  uint64_t incarnation = 0;
  int64_t begin = 0;
  int64_t end = 0;
};

// The data and parts of a Column message.
struct GrowingColumn {
  absl::Cord data;
  google::protobuf::RepeatedPtrField<v1::Part> parts;
};

// Consecutive rows of one stream, as a table holds them. Rows go by their numbers in the stream.
class Chunk {
 public:
  // `message` fits `schema`, which must outlive this.
  Chunk(const v1::Chunk& message, const Schema& schema);

  // The memory that a chunk of this message takes, with its share of the table's indexes.
  static int64_t BytesFor(const v1::Chunk& message);

  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }
  int64_t bytes() const { return bytes_; }
  int64_t starts() const { return CountStarts(begin_, end_, schema_->state_interval); }
  // The index of a row among the chunk's starts.
  int64_t SlotOf(int64_t start) const {
    return CountStarts(begin_, start, schema_->state_interval);
  }

  // Adds rows to `columns`, which are in the schema's order. Large parts are shared, not copied.
  void AddRows(int64_t from, int64_t to, std::span<GrowingColumn> columns) const;

  // The states of one start, back to back in the schema's order.
  std::span<char> StatesOf(int64_t start);

  // The ring's.
  int64_t serial = 0;    // The chunks that arrived before it.
  int64_t position = 0;  // The rows that arrived before it.
  std::shared_ptr<Run> run;
  Chunk* previous = nullptr;
  Chunk* next = nullptr;

  // The selector's.
  std::vector<double> weights;  // Of the starts, if they can change.
  absl::Time reserved_until = absl::InfinitePast();

 private:
  struct Extent {
    uint32_t size;
    bool compressed;
  };

  const Schema* schema_;
  int64_t begin_, end_, bytes_;
  absl::Cord body_;  // Flat: all columns, back to back.
  std::vector<Extent> extents_;
  std::string states_;
};

// The start of a sequence.
struct Start {
  v1::RowKey key() const;

  Chunk* chunk;
  int64_t row;
};

}  // namespace dreamweir::replay
