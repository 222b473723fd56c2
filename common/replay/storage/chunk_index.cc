#include "common/replay/storage/chunk_index.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>

#include "common/replay/storage/journal.h"
#include "common/replay/table/chunk.h"
#include "common/replay/table/schema.h"

namespace dreamweir::replay {
namespace {

using Entry = ChunkIndex::Entry;

// Chunks carry no time. Shards fill at the same pace, so a chunk's place in its shard stands for
// it.
std::vector<Entry> Interleave(const std::vector<std::vector<Entry>>& shards) {
  std::multimap<double, const Entry*> by_age;
  std::map<ChunkIndex::Writer, std::multimap<int64_t, const Entry*>> by_writer;
  for (const std::vector<Entry>& shard : shards) {
    for (double count = 0; const Entry& entry : shard) {
      by_age.emplace(++count / static_cast<double>(shard.size()), &entry);
      by_writer[entry.writer].emplace(entry.row, &entry);
    }
  }
  // A writer may lie on several shards, so its chunks fill its places in their own order.
  std::vector<Entry> entries;
  entries.reserve(by_age.size());
  for (const auto& [age, place] : by_age) {
    auto& own = by_writer.at(place->writer);
    entries.push_back(*own.extract(own.begin()).mapped());
  }
  return entries;
}

}  // namespace

std::vector<Path> ShardDirectories(const RunDirectory& run, const std::string& table) {
  constexpr int kMostShards = 256;
  std::vector<Path> directories;
  for (const Path& shard : ListDirectory(run.replay())) {
    const std::string name = shard.filename();
    int index = 0;
    if (!absl::SimpleAtoi(absl::StripPrefix(name, "shard-"), &index) || index >= kMostShards ||
        !(Exists(shard / table) || Exists(Journal::Evicted(shard / table))))
      continue;
    while (std::ssize(directories) <= index)
      directories.push_back(run.replay(static_cast<int>(directories.size()), table));
  }
  return directories;
}

absl::StatusOr<ChunkIndex> ChunkIndex::Build(const std::vector<Path>& directories,
                                             const std::stop_token& stop) {
  ChunkIndex index;
  std::vector<std::vector<Entry>> shards;
  const auto visit = [&](std::string_view record, SegmentLog::Place place) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    v1::AppendRequest request;
    v1::Chunk& chunk = *request.add_chunks();
    if (!chunk.ParseFromString(record) || !Schema::Of(request).ok())
      return absl::DataLossError("a record is malformed");
    if (index.files_.empty() || index.files_.back() != place.file)
      index.files_.push_back(place.file);
    shards.back().push_back({.writer = {chunk.first().stream(), chunk.first().incarnation()},
                             .row = chunk.first().row(),
                             .bytes = Chunk::BytesFor(chunk),
                             .file = index.files_.size() - 1,
                             .offset = place.offset,
                             .size = std::ssize(record)});
    return absl::OkStatus();
  };
  for (const Path& directory : directories) {
    shards.emplace_back();
    for (const Path& place : {directory, Journal::Evicted(directory)}) {
      DW_ASSIGN_OR_RETURN(const SegmentLog::Damage damage,
                          SegmentLog(place, Journal::kChunks, 0).Read(visit));
      index.damage_.bytes += damage.bytes;
      if (index.damage_.corrupt_file.empty()) index.damage_.corrupt_file = damage.corrupt_file;
    }
  }
  index.entries_ = Interleave(shards);
  return index;
}

absl::StatusOr<std::string> ChunkIndex::Read(const Entry& entry) const {
  return ReadFile(files_[entry.file], entry.offset, entry.size);
}

}  // namespace dreamweir::replay
