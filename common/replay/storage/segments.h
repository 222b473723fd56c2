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

// A log of checksummed records, in files named NAME-NUMBER.segment; docs/replay.md has their
// format. Each record comes with a tag, which never falls, and by which old segments are removed.
// Thread-safe.
class SegmentLog {
 public:
  struct Damage {
    int64_t places = 0;
    int64_t bytes = 0;
    // The first file with any other damage than what a crash leaves at the log's very end.
    Path corrupt_file;
  };
  // Where a record's payload lies.
  struct Place {
    const Path& file;
    int64_t offset;
  };
  // Takes a record, and gives its tag. DataLoss counts it as damaged; other errors end the load.
  using Visitor = absl::FunctionRef<absl::StatusOr<int64_t>(std::string_view record)>;

  SegmentLog(Path directory, std::string name, int64_t segment_bytes)
      : directory_(std::move(directory)), name_(std::move(name)), segment_bytes_(segment_bytes) {}

  // Its files, oldest first.
  std::vector<Path> Files() const;
  // Moves the files of `other` behind its own. Only before Load.
  absl::Status Adopt(const SegmentLog& other);

  // Reads all records, once and before any Append. It logs damage, passes over it, and cuts off a
  // torn tail. FailedPrecondition for a file of a later version.
  absl::StatusOr<Damage> Load(Visitor visit) ABSL_LOCKS_EXCLUDED(mutex_);

  // The same, but it changes nothing, and so may read the log of a live shard.
  absl::StatusOr<Damage> Read(
      absl::FunctionRef<absl::Status(std::string_view record, Place)> visit) const;

  // On return the record outlives this process. After an error it is not in the log.
  absl::Status Append(const absl::Cord& record, int64_t tag) ABSL_LOCKS_EXCLUDED(mutex_);

  // These two hold up no Append. After Sync, the records so far outlive a loss of power.
  absl::Status Sync() ABSL_LOCKS_EXCLUDED(mutex_);
  // Removes the oldest segments while all their tags are below `tag`, or the log is larger than
  // `most_bytes`. Returns a tag that no remaining record is below.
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
  std::shared_ptr<Descriptor> file_ ABSL_GUARDED_BY(mutex_);  // The last segment's, if it is open.
  std::vector<std::shared_ptr<Descriptor>> unsynced_ ABSL_GUARDED_BY(mutex_);
  int64_t lowest_tag_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace dreamweir::replay
