// Describes the types of a table's rows, and validates requests against them.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "common/data/array_proto.h"
#include "common/replay/columns.h"

namespace dreamweir::replay {

using RowTypes = std::map<std::string, ArrayType, std::less<>>;

int64_t BytesOf(const RowTypes& types);

// Returns how many multiples of `interval` lie in [begin, end). Neither bound may be negative.
inline int64_t CountStarts(int64_t begin, int64_t end, int64_t interval) {
  return std::max<int64_t>(0, (end + interval - 1) / interval - (begin + interval - 1) / interval);
}

// Holds the row types of a table's columns and states. Its checks return InvalidArgument, naming
// the array at fault.
struct Schema {
  // Returns the schema that a request's chunks share. It validates everything but their compressed
  // bytes, without reference to a table. The request must have at least one chunk.
  static absl::StatusOr<Schema> Of(const v1::AppendRequest& request);

  absl::Status CheckSameAs(const Schema& table) const;
  // Validates `request`, and returns how many consecutive starts it updates for each key.
  absl::StatusOr<int64_t> CheckStates(const v1::UpdateStatesRequest& request) const;
  absl::Status CheckAreStarts(const google::protobuf::RepeatedPtrField<v1::RowKey>& keys) const;

  RowTypes columns, states;
  int64_t state_interval = 1;
};

// Returns the number of rows in a chunk, which must have passed Schema::Of().
inline int64_t RowsOf(const v1::Chunk& chunk) { return chunk.columns().begin()->second.shape(0); }
// Checks that a chunk decompresses, so that a damaged Zstandard frame fails its writer rather than
// each of its readers.
absl::Status CheckFrames(const v1::Chunk& chunk, Decompressor& decompressor);

absl::Status CheckPriorities(std::span<const float> priorities, int64_t count);

}  // namespace dreamweir::replay
