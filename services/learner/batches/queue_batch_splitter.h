#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>
#include <stop_token>
#include <vector>

#include "common/replay/client/replay_sampler.h"
#include "dreamweir/v1/weights.grpc.pb.h"
#include "services/learner/rate_limiter/rate_limiter.h"

namespace dreamweir::learner {

// Reserves a queue's sequences for all ranks at once, so that a fast rank cannot take what a slow
// one needs for the same update. It tells the RateLimiter how full the queue is. It is thread-safe.
class QueueBatchSplitter final : public v1::DealingService::Service {
 public:
  // `share` has the table, the window, and one rank's count. `limiter` must outlive it.
  QueueBatchSplitter(replay::Shards shards, v1::ReserveRequest share, int ranks,
                     RateLimiter& limiter, std::stop_token stop)
      : shards_(std::move(shards)),
        share_(std::move(share)),
        ranks_(ranks),
        limiter_(limiter),
        stop_(std::move(stop)),
        assignments_(ranks) {}

  // Returns the keys of the rank's next sequences, by shard. The response is empty if the queue has
  // too few to serve all ranks that have none assigned.
  absl::StatusOr<v1::DealResponse> Take(int rank, const std::stop_token& stop = {})
      ABSL_LOCKS_EXCLUDED(mutex_);
  // Does the same, but if the queue is known to be empty, first waits a little for more steps.
  absl::StatusOr<v1::DealResponse> Await(int rank, const std::stop_token& stop)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // One rank that reads one shard needs no reservations, and saves a call by using Dequeue().
  bool has_one_reader_and_shard() const { return ranks_ == 1 && shards_.size() == 1; }
  // Waits as Await() does, and then reads the batch. Returns false if the queue has too few.
  absl::StatusOr<bool> Dequeue(replay::ReplaySampler& sampler,
                               replay::ReplaySampler::Sequences& sequences,
                               const std::stop_token& stop) ABSL_LOCKS_EXCLUDED(mutex_);

  grpc::Status Deal(grpc::ServerContext* context, const v1::DealRequest* request,
                    v1::DealResponse* response) override;

 private:
  void AwaitStepsIfEmpty(int rank) ABSL_LOCKS_EXCLUDED(mutex_);
  // Notes that `waiting` sequences were unclaimed when `steps` had been collected.
  void OnQueueLength(int64_t steps, int64_t waiting) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Reserves sequences until `count` are unassigned, or the shards have no more.
  absl::Status Restock(int count, const std::stop_token& stop)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const replay::Shards shards_;
  const v1::ReserveRequest share_;
  const int ranks_;
  RateLimiter& limiter_;
  const std::stop_token stop_;

  absl::Mutex mutex_;
  // Each of these reserved sequences is a shard's index and a key.
  std::vector<std::pair<int, v1::RowKey>> unassigned_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::optional<v1::DealResponse>> assignments_ ABSL_GUARDED_BY(mutex_);
  // The shards had no sequence left when this many steps had been collected.
  std::optional<int64_t> emptied_at_ ABSL_GUARDED_BY(mutex_);
  size_t rounds_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace dreamweir::learner
