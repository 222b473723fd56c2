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

// Keeps a table on disk as two logs in one directory: one of chunks, and one of marks. A mark
// records a change of priority, or that a queue's sequence was consumed. A background thread syncs
// both logs every second, and removes what the table has evicted. Thread-safe.
class Journal {
 public:
  static constexpr char kChunks[] = "rows";  // This names the log of chunks.
  using Marks = v1::UpdatePrioritiesRequest;

  struct Options {
    Path directory;
    // Open() waits this long for an earlier owner to unlock the directory.
    absl::Duration patience = absl::ZeroDuration();
    // If true, Open() then takes the files from an owner that still holds the lock. This is for
    // replacing a shard that is presumed frozen.
    bool evicts_owner = false;
  };

  static const char* MarksName(bool queue) { return queue ? "consumed" : "priorities"; }
  // Returns the size of each segment file for a log that holds `log_bytes` in all.
  static int64_t SegmentBytes(int64_t log_bytes);
  // Returns where a directory is moved while its files are being taken from their owner.
  static Path Evicted(const Path& directory) { return Path(directory).concat(".evicted"); }

  // Creates and locks the directory. `capacity` is the table's, in bytes. `queue` says whether the
  // marks record consumption rather than priorities.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(const Options& options, int64_t capacity,
                                                       bool queue, const std::stop_token& stop);

  // Passes all stored chunks to `take_chunk`, which returns each one's serial number, and then all
  // marks to `take_marks`, logging its progress. Returns the damage that it skipped. Call it once,
  // before any Write().
  absl::StatusOr<SegmentLog::Damage> Load(
      absl::FunctionRef<absl::StatusOr<int64_t>(v1::Chunk&)> take_chunk,
      absl::FunctionRef<absl::Status(const Marks&)> take_marks, const std::stop_token& stop);

  absl::Status Write(const v1::Chunk& chunk, int64_t serial);
  absl::Status Write(const Marks& marks);

  // Allows the chunks with serial numbers below `serial` to be deleted.
  void Release(int64_t serial) { oldest_serial_ = serial; }

 private:
  Journal(PinnedDirectory directory, int64_t capacity, bool queue, Descriptor lock);

  absl::Status TakeFailure() ABSL_LOCKS_EXCLUDED(mutex_);
  void Maintain() ABSL_LOCKS_EXCLUDED(mutex_);

  const Descriptor lock_;
  // Once another owner has taken the files, this directory is deleted, so this journal cannot
  // corrupt them.
  const PinnedDirectory directory_;
  const int64_t most_mark_bytes_;
  SegmentLog chunks_, marks_;
  std::atomic<int64_t> oldest_serial_ = 0;
  std::atomic<int64_t> newest_serial_ = 0;
  absl::Mutex mutex_;
  // This is the error of a failed sync, which the next write of a chunk returns.
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace dreamweir::replay
