#include "common/replay/storage/journal.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir::replay {
namespace {

constexpr absl::Duration kSyncPeriod = absl::Seconds(1);
constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

absl::Status Unreadable(std::string_view why) {
  return absl::DataLossError(absl::StrCat("a record does not fit the table: ", why));
}

}  // namespace

int64_t Journal::SegmentBytes(int64_t log_bytes) {
  return std::clamp<int64_t>(log_bytes / 16, 16 << 10, 256 << 20);
}

Journal::Journal(PinnedDirectory directory, int64_t capacity, bool queue, Descriptor lock)
    : lock_(std::move(lock)),
      directory_(std::move(directory)),
      // Priorities can change without end while no row arrives. A start is consumed only once.
      most_mark_bytes_(queue ? kNoLimit : capacity / 4),
      chunks_(directory_.path(), kChunks, SegmentBytes(capacity)),
      marks_(directory_.path(), MarksName(queue), SegmentBytes(capacity / 4)) {}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(const Options& options, int64_t capacity,
                                                       bool queue, const std::stop_token& stop) {
  const Path evicted = Evicted(options.directory);
  DW_RETURN_IF_ERROR(MakeDirectories(options.directory));
  absl::StatusOr<Descriptor> lock = LockDirectory(options.directory, options.patience, stop);
  if (options.evicts_owner && absl::IsFailedPrecondition(lock.status())) {
    spdlog::warn("taking the rows over: {}", lock.status().message());
    if (std::rename(options.directory.c_str(), evicted.c_str()) != 0)
      return LastError("move", options.directory);
    DW_RETURN_IF_ERROR(MakeDirectories(options.directory));
    lock = LockDirectory(options.directory);
  }
  DW_RETURN_IF_ERROR(lock.status());
  DW_ASSIGN_OR_RETURN(PinnedDirectory directory, PinnedDirectory::Open(options.directory));
  std::unique_ptr<Journal> journal(
      new Journal(std::move(directory), capacity, queue, *std::move(lock)));
  DW_RETURN_IF_ERROR(journal->chunks_.Adopt(SegmentLog(evicted, kChunks, 0)));
  DW_RETURN_IF_ERROR(journal->marks_.Adopt(SegmentLog(evicted, MarksName(queue), 0)));
  DW_RETURN_IF_ERROR(RemoveAll(evicted));
  return journal;
}

absl::StatusOr<SegmentLog::Damage> Journal::Load(
    absl::FunctionRef<absl::StatusOr<int64_t>(v1::Chunk&)> take_chunk,
    absl::FunctionRef<absl::Status(const Marks&)> take_marks, const std::stop_token& stop) {
  uintmax_t total = 0;
  for (const SegmentLog* log : {&chunks_, &marks_}) {
    for (std::error_code error; const Path& file : log->Files()) total += file_size(file, error);
  }
  if (total > 0) spdlog::info("loading {} MiB from {}", total >> 20, directory_.path().string());
  uintmax_t done = 0;
  Every progress(absl::Seconds(2));
  const auto read = [&](std::string_view record, google::protobuf::Message& message) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    done += record.size();
    if (progress.Due()) spdlog::info("loaded {} of {} MiB", done >> 20, total >> 20);
    return message.ParseFromString(record) ? absl::OkStatus() : Unreadable("it is malformed");
  };

  const auto visit_chunk = [&](std::string_view record) -> absl::StatusOr<int64_t> {
    v1::Chunk chunk;
    DW_RETURN_IF_ERROR(read(record, chunk));
    absl::StatusOr<int64_t> serial = take_chunk(chunk);
    if (serial.ok()) newest_serial_ = *serial;
    return absl::IsInvalidArgument(serial.status()) ? Unreadable(serial.status().message())
                                                    : serial;
  };
  const auto visit_marks = [&](std::string_view record) -> absl::StatusOr<int64_t> {
    Marks marks;
    DW_RETURN_IF_ERROR(read(record, marks));
    if (const absl::Status taken = take_marks(marks); !taken.ok())
      return Unreadable(taken.message());
    return newest_serial_.load();
  };
  DW_ASSIGN_OR_RETURN(const SegmentLog::Damage in_chunks, chunks_.Load(visit_chunk));
  DW_ASSIGN_OR_RETURN(const SegmentLog::Damage in_marks, marks_.Load(visit_marks));

  thread_ = std::jthread([this](const std::stop_token& closing) {
    while (SleepFor(kSyncPeriod, closing)) Maintain();
    Maintain();
  });
  return SegmentLog::Damage{in_chunks.places + in_marks.places, in_chunks.bytes + in_marks.bytes};
}

absl::Status Journal::Write(const v1::Chunk& chunk, int64_t serial) {
  DW_RETURN_IF_ERROR(TakeFailure());
  newest_serial_ = serial;
  return chunks_.Append(chunk.SerializeAsCord(), serial);
}

absl::Status Journal::Write(const Marks& marks) {
  return marks_.Append(marks.SerializeAsCord(), newest_serial_);
}

absl::Status Journal::TakeFailure() {
  const absl::MutexLock lock(mutex_);
  return std::exchange(failure_, absl::OkStatus());
}

void Journal::Maintain() {
  // Marks stay for as long as their chunks are on disk, which is longer than those are in memory.
  marks_.Prune(chunks_.Prune(oldest_serial_, kNoLimit), most_mark_bytes_);
  absl::Status synced = chunks_.Sync();
  synced.Update(marks_.Sync());
  if (synced.ok()) return;
  spdlog::error("{}", synced.message());
  const absl::MutexLock lock(mutex_);
  failure_ = synced;
}

}  // namespace dreamweir::replay
