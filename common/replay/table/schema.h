// What a table's rows look like, and the checks of requests against that.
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

// The multiples of `interval` from `begin` to before `end`, neither of which is negative.
inline int64_t CountStarts(int64_t begin, int64_t end, int64_t interval) {
  return std::max<int64_t>(0, (end + interval - 1) / interval - (begin + interval - 1) / interval);
}

// Errors are InvalidArgument, and name the array at fault.
struct Schema {
  // Checks one or more chunks by themselves, all but their compressed bytes.
  static absl::StatusOr<Schema> Of(const v1::AppendRequest& request);

  absl::Status CheckSameAs(const Schema& table) const;
  // Returns the number of starts for each key.
  absl::StatusOr<int64_t> CheckStates(const v1::UpdateStatesRequest& request) const;
  absl::Status CheckAreStarts(const google::protobuf::RepeatedPtrField<v1::RowKey>& keys) const;

  RowTypes columns, states;
  int64_t state_interval = 1;
};

// Of a chunk that has passed Schema::Of.
inline int64_t RowsOf(const v1::Chunk& chunk) { return chunk.columns().begin()->second.shape(0); }
// Decompresses it, so that a damaged frame fails its writer and not each of its readers.
absl::Status CheckFrames(const v1::Chunk& chunk, Decompressor& decompressor);

absl::Status CheckPriorities(std::span<const float> priorities, int64_t count);

}  // namespace dreamweir::replay
