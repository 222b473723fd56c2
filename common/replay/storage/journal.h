#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "common/base/pinned_directory.h"
#include "common/replay/storage/segments.h"
#include "dreamweir/v1/replay.pb.h"

namespace dreamweir::replay {

// A table's directory: a log of its chunks, and a log of marks, which are changes of priority or a
// queue's consumption. A thread syncs both, and removes what the table has evicted. Thread-safe.
class Journal {
 public:
  static constexpr char kChunks[] = "rows";  // The name of that log.
  using Marks = v1::UpdatePrioritiesRequest;

  struct Options {
    Path directory;
    // For an earlier owner to let go of the directory.
    absl::Duration patience = absl::ZeroDuration();
    // If it does not, the files are taken from it. For one that has been given up as frozen.
    bool evicts_owner = false;
  };

  static const char* MarksName(bool queue) { return queue ? "consumed" : "priorities"; }
  // The size of each file of a log that holds so many bytes.
  static int64_t SegmentBytes(int64_t log_bytes);
  // Where a directory lies while its files are being taken from their owner.
  static Path Evicted(const Path& directory) { return Path(directory).concat(".evicted"); }

  // Locks the directory. `queue` says which kind of marks the table has.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(const Options& options, int64_t capacity,
                                                       bool queue, const std::stop_token& stop);

  // Hands over all chunks, then all marks, logging its progress. `take_chunk` returns the chunk's
  // serial. Call it once, first.
  absl::StatusOr<SegmentLog::Damage> Load(
      absl::FunctionRef<absl::StatusOr<int64_t>(v1::Chunk&)> take_chunk,
      absl::FunctionRef<absl::Status(const Marks&)> take_marks, const std::stop_token& stop);

  absl::Status Write(const v1::Chunk& chunk, int64_t serial);
  absl::Status Write(const Marks& marks);

  // The chunks before `serial` are no longer needed.
  void Release(int64_t serial) { oldest_serial_ = serial; }

 private:
  Journal(PinnedDirectory directory, int64_t capacity, bool queue, Descriptor lock);

  absl::Status TakeFailure() ABSL_LOCKS_EXCLUDED(mutex_);
  void Maintain() ABSL_LOCKS_EXCLUDED(mutex_);

  const Descriptor lock_;
  // Once another has taken the files, this leads nowhere, and so it can spoil none of them.
  const PinnedDirectory directory_;
  const int64_t most_mark_bytes_;
  SegmentLog chunks_, marks_;
  std::atomic<int64_t> oldest_serial_ = 0;
  std::atomic<int64_t> newest_serial_ = 0;
  absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);  // Of a sync; the next write reports it.
  std::jthread thread_;
};

}  // namespace dreamweir::replay
