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

// A circular buffer of rows, sampled as sequences. replay.proto says what each call does.
// Thread-safe. Writes wait for each other and for the file system's cache; nothing else waits.
class Table {
 public:
  struct Options {
    int64_t capacity = 0;  // In bytes.
    Selector::Options selector;
    uint64_t seed = 0;
    // After this, a reserved sequence that nobody has read may be evicted.
    absl::Duration reservation_life = absl::Minutes(1);
  };

  explicit Table(const Options& options) : options_(options), random_(options.seed) {}

  // Loads what a directory holds, and from then on writes there before it acknowledges. Call it
  // first, or not at all.
  absl::Status KeepIn(const Journal::Options& place, const std::stop_token& stop = {});

  absl::StatusOr<v1::AppendResponse> Append(v1::AppendRequest request)
      ABSL_LOCKS_EXCLUDED(append_mutex_, mutex_);

  // Each response is drawn when the one before has been sent, and holds no lock while it is. Ends
  // early if `send` returns false. FailedPrecondition if the table is too small for the window.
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

  // Checks all chunks against the table, before any is stored. The first ones fix its schema.
  absl::Status Admit(const v1::AppendRequest& request, const Schema& schema)
      ABSL_LOCKS_EXCLUDED(mutex_);
  // False if it was stored before.
  absl::StatusOr<bool> Store(v1::Chunk& message, bool reloading)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(append_mutex_) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status MakeRoom(int64_t bytes, bool reloading) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Whether a queue's reader has yet to get some of its rows.
  bool IsAwaited(const Chunk& oldest) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status Mark(const Journal::Marks& marks) ABSL_LOCKS_EXCLUDED(mutex_);

  absl::StatusOr<Window> Resolve(const v1::Window& asked, int count)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The next response, after `done` sequences.
  absl::StatusOr<v1::SampleResponse> NextResponse(const v1::SampleRequest& request, int done)
      ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<Start> Locate(const v1::RowKey& key, const Window& window) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const Options options_;

  absl::Mutex append_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);  // Keeps the journal in the ring's order.
  mutable absl::Mutex mutex_;
  Schema schema_ ABSL_GUARDED_BY(mutex_);  // Without columns at first; then it never changes.
  Ring ring_ ABSL_GUARDED_BY(mutex_);
  Selector selector_ ABSL_GUARDED_BY(mutex_){options_.selector, ring_};
  std::optional<OnlineQueue> online_ ABSL_GUARDED_BY(mutex_);  // Once a reader has asked for it.
  std::mt19937_64 random_ ABSL_GUARDED_BY(mutex_);
  float highest_priority_ ABSL_GUARDED_BY(mutex_) = 1;
  std::optional<Window> queue_window_ ABSL_GUARDED_BY(mutex_);
  int64_t last_fruitful_position_ ABSL_GUARDED_BY(mutex_) = 0;  // When there last was a sequence.
  v1::DescribeResponse counts_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Journal> journal_;
};

}  // namespace dreamweir::replay
