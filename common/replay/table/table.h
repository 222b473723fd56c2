#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <stop_token>

#include "common/replay/selectors/selector.h"
#include "common/replay/storage/journal.h"
#include "common/replay/table/online_queue.h"

namespace dreamweir::replay {

// Stores rows in a circular buffer, and samples them as sequences. replay.proto describes each
// call. Thread-safe. Writes wait for each other and for the file system's cache; no call waits for
// rows or for room.
class Table {
 public:
  struct Options {
    int64_t capacity = 0;  // The capacity is in bytes.
    Selector::Options selector;
    uint64_t seed = 0;
    // A reserved sequence that nobody has read within this time may be evicted.
    absl::Duration reservation_life = absl::Minutes(1);
  };

  explicit Table(const Options& options) : options_(options), random_(options.seed) {}

  // Makes the table durable: loads the rows stored in a directory, and from then on writes there
  // before acknowledging a request. Call it before any other method, or not at all.
  absl::Status KeepIn(const Journal::Options& place, const std::stop_token& stop = {});

  absl::StatusOr<v1::AppendResponse> Append(v1::AppendRequest request)
      ABSL_LOCKS_EXCLUDED(append_mutex_, mutex_);

  // Passes responses to `send`, which runs without a lock, and draws each only after the previous
  // one was sent. Ends early if `send` returns false. Returns FailedPrecondition if the table is
  // too small to hold a sequence of the window.
  absl::Status Sample(const v1::SampleRequest& request,
                      absl::FunctionRef<bool(const v1::SampleResponse&)> send)
      ABSL_LOCKS_EXCLUDED(mutex_);

  absl::StatusOr<v1::ReserveResponse> Reserve(const v1::ReserveRequest& request)
      ABSL_LOCKS_EXCLUDED(mutex_);

  absl::Status UpdatePriorities(const v1::UpdatePrioritiesRequest& request)
      ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status UpdateStates(const v1::UpdateStatesRequest& request) ABSL_LOCKS_EXCLUDED(mutex_);

  v1::DescribeResponse Describe() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  bool is(Selector::Kind kind) const { return options_.selector.kind == kind; }

  // Checks all chunks against the table before any is stored. The first request fixes the schema.
  absl::Status Admit(const v1::AppendRequest& request, const Schema& schema)
      ABSL_LOCKS_EXCLUDED(mutex_);
  // Stores a chunk. Returns false if its rows were stored before.
  absl::StatusOr<bool> Store(v1::Chunk& message, bool reloading)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(append_mutex_) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status MakeRoom(int64_t bytes, bool reloading) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns whether a queue's reader still needs some rows of `oldest`.
  bool IsAwaited(const Chunk& oldest) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status Mark(const Journal::Marks& marks) ABSL_LOCKS_EXCLUDED(mutex_);

  absl::StatusOr<Window> Resolve(const v1::Window& asked, int count)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Builds the next response to `request`, of which `done` sequences have been sent.
  absl::StatusOr<v1::SampleResponse> NextResponse(const v1::SampleRequest& request, int done)
      ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<Start> Locate(const v1::RowKey& key, const Window& window) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const Options options_;

  // This mutex keeps the journal in the same order as the ring.
  absl::Mutex append_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  // The schema has no columns until the first chunk arrives, and then never changes.
  Schema schema_ ABSL_GUARDED_BY(mutex_);
  Ring ring_ ABSL_GUARDED_BY(mutex_);
  Selector selector_ ABSL_GUARDED_BY(mutex_){options_.selector, ring_};
  // The online queue exists once a reader has asked for it.
  std::optional<OnlineQueue> online_ ABSL_GUARDED_BY(mutex_);
  std::mt19937_64 random_ ABSL_GUARDED_BY(mutex_);
  float highest_priority_ ABSL_GUARDED_BY(mutex_) = 1;
  std::optional<Window> queue_window_ ABSL_GUARDED_BY(mutex_);
  // Since then, the queue has had too few sequences for a reader that takes all or none.
  absl::Time short_since_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  // This is the ring's next_position() when a request last found a sequence to sample.
  int64_t last_fruitful_position_ ABSL_GUARDED_BY(mutex_) = 0;
  v1::DescribeResponse counts_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Journal> journal_;
};

}  // namespace dreamweir::replay
