#pragma once

#include <absl/status/statusor.h>

#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "common/replay/storage/segments.h"
#include "common/run/run_directory.h"

namespace dreamweir::replay {

// Returns a table's directory in each of a run's shards, by shard index. Some may not exist.
std::vector<Path> ShardDirectories(const RunDirectory& run, const std::string& table);

// Locates the stored chunks of a table across all its shards. It only reads, so the shards may be
// running.
class ChunkIndex {
 public:
  using Writer = std::pair<uint64_t, uint64_t>;  // The pair is (stream, incarnation).
  struct Entry {
    Writer writer;
    int64_t row;
    int64_t bytes;  // The chunk takes this much memory in a table.
    size_t file;
    int64_t offset, size;
  };

  static absl::StatusOr<ChunkIndex> Build(const std::vector<Path>& directories,
                                          const std::stop_token& stop = {});

  // Returns the chunks roughly oldest first, with each writer's in the order of their rows.
  const std::vector<Entry>& entries() const { return entries_; }
  const SegmentLog::Damage& damage() const { return damage_; }

  // Returns a serialized v1::Chunk, or NotFound if a running shard has evicted it since Build().
  absl::StatusOr<std::string> Read(const Entry& entry) const;

 private:
  std::vector<Path> files_;
  std::vector<Entry> entries_;
  SegmentLog::Damage damage_;
};

}  // namespace dreamweir::replay
