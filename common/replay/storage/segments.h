#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/strings/cord.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/files.h"

namespace dreamweir::replay {

// Keeps a log of checksummed records in files named NAME-NUMBER.segment; docs/replay.md describes
// their format. Each record has a tag, which must never decrease, and by which Prune() removes old
// segments. Thread-safe.
class SegmentLog {
 public:
  struct Damage {
    int64_t places = 0;
    int64_t bytes = 0;
    // This is the first file with damage other than what a crash leaves at the very end of the log.
    // It is empty if there is none.
    Path corrupt_file;
  };
  // Locates a record's payload on disk.
  struct Place {
    const Path& file;
    int64_t offset;
  };
  // A visitor consumes a record and returns its tag. DataLoss counts the record as damaged, and any
  // other error ends the load.
  using Visitor = absl::FunctionRef<absl::StatusOr<int64_t>(std::string_view record)>;

  SegmentLog(Path directory, std::string name, int64_t segment_bytes)
      : directory_(std::move(directory)), name_(std::move(name)), segment_bytes_(segment_bytes) {}

  // Returns the log's files, oldest first.
  std::vector<Path> Files() const;
  // Moves the files of `other` to the end of this log. Call it only before Load().
  absl::Status Adopt(const SegmentLog& other);

  // Passes every record to `visit`. It logs and skips damage, and truncates a partly written tail.
  // Returns FailedPrecondition for a file of a later format version. Call it once, before any
  // Append().
  absl::StatusOr<Damage> Load(Visitor visit) ABSL_LOCKS_EXCLUDED(mutex_);

  // Reads as Load() does but changes nothing, so it may be used on the log of a running shard.
  absl::StatusOr<Damage> Read(
      absl::FunctionRef<absl::Status(std::string_view record, Place)> visit) const;

  // Appends a record, which from then on survives a crash of this process. After an error, the
  // record is not in the log.
  absl::Status Append(const absl::Cord& record, int64_t tag) ABSL_LOCKS_EXCLUDED(mutex_);

  // Makes the records so far survive a power loss. It does not block Append().
  absl::Status Sync() ABSL_LOCKS_EXCLUDED(mutex_);
  // Removes the oldest segments, but never the newest, while all their tags are below `tag` or the
  // log is larger than `most_bytes`. Returns a lower bound on the remaining records' tags. It does
  // not block Append().
  int64_t Prune(int64_t tag, int64_t most_bytes) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  struct Segment {
    Path path;
    int64_t bytes = 0;
    int64_t last_tag = -1;
  };

  Path NextPath() const;
  absl::Status StartSegment() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Path directory_;
  const std::string name_;
  const int64_t segment_bytes_;

  absl::Mutex mutex_;
  std::deque<Segment> segments_ ABSL_GUARDED_BY(mutex_);
  // This is the last segment's file, or null if that is not open.
  std::shared_ptr<Descriptor> file_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<Descriptor>> unsynced_ ABSL_GUARDED_BY(mutex_);
  int64_t lowest_tag_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace dreamweir::replay
