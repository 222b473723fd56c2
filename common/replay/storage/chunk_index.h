#pragma once

#include <absl/status/statusor.h>

#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "common/replay/storage/segments.h"
#include "common/run/run_directory.h"

namespace dreamweir::replay {

// Returns the directories that a run's shards have for a table, by index. Some may be missing.
std::vector<Path> ShardDirectories(const RunDirectory& run, const std::string& table);

// Where the chunks of a table lie, over all its shards. It changes nothing, so they may be live.
class ChunkIndex {
 public:
  using Writer = std::pair<uint64_t, uint64_t>;  // A stream, and an incarnation.
  struct Entry {
    Writer writer;
    int64_t row;
    int64_t bytes;  // That it takes in a table.
    size_t file;
    int64_t offset, size;
  };

  static absl::StatusOr<ChunkIndex> Build(const std::vector<Path>& directories,
                                          const std::stop_token& stop = {});

  // The oldest come first, and each writer's are in the order of their rows.
  const std::vector<Entry>& entries() const { return entries_; }
  const SegmentLog::Damage& damage() const { return damage_; }

  // Returns a serialized Chunk, or NotFound if a live shard has evicted it since.
  absl::StatusOr<std::string> Read(const Entry& entry) const;

 private:
  std::vector<Path> files_;
  std::vector<Entry> entries_;
  SegmentLog::Damage damage_;
};

}  // namespace dreamweir::replay
