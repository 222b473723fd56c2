#include "common/replay/storage/resharding.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "common/base/status.h"
#include "common/replay/storage/chunk_index.h"
#include "common/replay/storage/journal.h"

namespace dreamweir::replay {
namespace {

using Entries = std::span<const ChunkIndex::Entry>;
using Writer = ChunkIndex::Writer;

// The other shards wait this long for the one that does the work.
constexpr absl::Duration kLongestResharding = absl::Hours(2);

// A copy is complete once it has this name.
Path CompleteCopy(const RunDirectory& run, const std::string& table) {
  return run.replay() / ("resharded-" + table);
}

// Leaves out what one table of the whole capacity would evict.
Entries NewestThatFit(Entries entries, int64_t capacity) {
  size_t count = 0;
  while (count < entries.size() && (capacity -= entries[entries.size() - 1 - count].bytes) >= 0)
    ++count;
  return entries.last(count);
}

// Returns each entry's shard. No sequence spans two shards, so a writer is split only if none has
// room for all of it.
std::vector<size_t> Assign(Entries entries, std::vector<int64_t> room) {
  struct Stream {
    int64_t bytes = 0;
    std::vector<size_t> entries;
  };
  std::map<Writer, Stream> by_writer;
  for (size_t i = 0; i < entries.size(); ++i) {
    by_writer[entries[i].writer].bytes += entries[i].bytes;
    by_writer[entries[i].writer].entries.push_back(i);
  }
  std::multimap<int64_t, const Stream*, std::greater<>> largest_first;
  for (const auto& [writer, stream] : by_writer) largest_first.emplace(stream.bytes, &stream);

  std::vector<size_t> shards(entries.size());
  for (const auto& [bytes, stream] : largest_first) {
    auto shard = std::ranges::max_element(room);
    for (const size_t i : stream->entries) {
      if (*shard < entries[i].bytes) shard = std::ranges::max_element(room);
      *shard -= entries[i].bytes;
      shards[i] = shard - room.begin();
    }
  }
  return shards;
}

// One log for each new shard.
class Logs {
 public:
  Logs(const Path& copy, const char* name, const std::vector<int64_t>& capacities) {
    for (size_t i = 0; i < capacities.size(); ++i)
      logs_.emplace_back(copy / std::to_string(i), name, Journal::SegmentBytes(capacities[i]));
  }

  absl::Status Append(size_t shard, std::string_view record) {
    constexpr int64_t kSyncEvery = 4096;  // A log keeps its files open until they are synced.
    DW_RETURN_IF_ERROR(logs_[shard].Append(absl::Cord(record), 0));
    return ++appended_ % kSyncEvery == 0 ? logs_[shard].Sync() : absl::OkStatus();
  }

  absl::Status Sync() {
    for (SegmentLog& log : logs_) DW_RETURN_IF_ERROR(log.Sync());
    return absl::OkStatus();
  }

 private:
  std::deque<SegmentLog> logs_;
  int64_t appended_ = 0;
};

// A mark goes to each shard that holds any of its writer's rows.
absl::Status CopyMarks(const std::vector<Path>& directories, const char* name,
                       const std::map<Writer, std::set<size_t>>& homes, Logs& logs) {
  const auto visit = [&](std::string_view record, SegmentLog::Place /*place*/) {
    Journal::Marks marks;
    if (!marks.ParseFromString(record)) return absl::DataLossError("a record is malformed");
    std::map<size_t, Journal::Marks> parts;
    for (int i = 0; i < marks.keys_size(); ++i) {
      const auto home = homes.find({marks.keys(i).stream(), marks.keys(i).incarnation()});
      if (home == homes.end()) continue;
      for (const size_t shard : home->second) {
        *parts[shard].add_keys() = marks.keys(i);
        if (i < marks.priorities_size()) parts[shard].add_priorities(marks.priorities(i));
      }
    }
    for (const auto& [shard, part] : parts)
      DW_RETURN_IF_ERROR(logs.Append(shard, part.SerializeAsString()));
    return absl::OkStatus();
  };
  for (const Path& directory : directories)
    DW_RETURN_IF_ERROR(SegmentLog(directory, name, 0).Read(visit).status());
  return logs.Sync();
}

absl::StatusOr<int64_t> WriteCopy(const std::vector<Path>& directories,
                                  const std::vector<int64_t>& capacities, const Path& copy,
                                  const std::stop_token& stop) {
  for (size_t i = 0; i < capacities.size(); ++i)
    DW_RETURN_IF_ERROR(MakeDirectories(copy / std::to_string(i)));
  DW_ASSIGN_OR_RETURN(const ChunkIndex index, ChunkIndex::Build(directories, stop));
  const Entries entries =
      NewestThatFit(index.entries(), std::reduce(capacities.begin(), capacities.end()));
  const std::vector<size_t> shards = Assign(entries, capacities);
  std::map<Writer, std::set<size_t>> homes;
  Logs chunks(copy, Journal::kChunks, capacities);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    DW_ASSIGN_OR_RETURN(const std::string record, index.Read(entries[i]));
    DW_RETURN_IF_ERROR(chunks.Append(shards[i], record));
    homes[entries[i].writer].insert(shards[i]);
  }
  DW_RETURN_IF_ERROR(chunks.Sync());
  for (const bool queue : {false, true}) {
    Logs marks(copy, Journal::MarksName(queue), capacities);
    DW_RETURN_IF_ERROR(CopyMarks(directories, Journal::MarksName(queue), homes, marks));
  }
  DW_RETURN_IF_ERROR(SyncDirectory(copy));
  return index.damage().bytes;
}

// Puts a complete copy in place of the shards' directories. It may be repeated from any point.
absl::Status Install(const RunDirectory& run, const std::string& table) {
  const Path copy = CompleteCopy(run, table);
  if (!Exists(copy)) return absl::OkStatus();
  // The first directory is the first to move, so while it is here the shards' are the old ones.
  if (Exists(copy / "0")) {
    for (const Path& directory : ShardDirectories(run, table)) {
      DW_RETURN_IF_ERROR(RemoveAll(directory));
      DW_RETURN_IF_ERROR(RemoveAll(Journal::Evicted(directory)));
    }
  }
  for (const Path& directory : ListDirectory(copy)) {
    const Path target = run.replay(std::stoi(directory.filename()), table);
    DW_RETURN_IF_ERROR(MakeDirectories(target.parent_path()));
    if (std::rename(directory.c_str(), target.c_str()) != 0) return LastError("move", directory);
    DW_RETURN_IF_ERROR(SyncDirectory(target.parent_path()));
  }
  return RemoveAll(copy);
}

}  // namespace

absl::StatusOr<int64_t> Reshard(const RunDirectory& run, const std::string& table,
                                const std::vector<int64_t>& capacities, absl::Duration patience,
                                const std::stop_token& stop) {
  const Path complete = CompleteCopy(run, table);
  if (ShardDirectories(run, table).size() == capacities.size() && !Exists(complete)) return 0;
  DW_RETURN_IF_ERROR(MakeDirectories(run.replay()));
  DW_ASSIGN_OR_RETURN(const Descriptor lock, LockDirectory(run.replay(), kLongestResharding, stop));
  DW_RETURN_IF_ERROR(Install(run, table));
  const std::vector<Path> directories = ShardDirectories(run, table);
  if (directories.size() == capacities.size()) return 0;
  for (const Path& directory : directories) {
    if (Exists(directory)) DW_RETURN_IF_ERROR(LockDirectory(directory, patience, stop).status());
  }
  if (!directories.empty())
    spdlog::info("dealing the rows of {} shards out to {}", directories.size(), capacities.size());

  const Path copy = Path(complete).concat(".partial");
  DW_RETURN_IF_ERROR(RemoveAll(copy));
  const absl::Cleanup tidy = [&] { RemoveAll(copy).IgnoreError(); };
  DW_ASSIGN_OR_RETURN(const int64_t damaged,
                      Annotate(WriteCopy(directories, capacities, copy, stop),
                               "a change of replay.shards copies the stored rows"));
  if (std::rename(copy.c_str(), complete.c_str()) != 0) return LastError("move", copy);
  DW_RETURN_IF_ERROR(SyncDirectory(run.replay()));
  DW_RETURN_IF_ERROR(Install(run, table));
  return damaged;
}

}  // namespace dreamweir::replay
