#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>
#include <stop_token>
#include <vector>

#include "common/replay/client/shards.h"
#include "dreamweir/v1/weights.grpc.pb.h"
#include "services/learner/rate_limiter/rate_limiter.h"

namespace dreamweir::learner {

// Reserves a queue's sequences for all ranks at once, so that a fast rank cannot take what a slow
// one needs for the same update. It tells the pacer how full the queue is. Thread-safe.
class QueueBatchSplitter final : public v1::DealingService::Service {
 public:
  // `share` has the table, the window, and one rank's count. `pacer` must outlive it.
  QueueBatchSplitter(replay::Shards shards, v1::ReserveRequest share, int ranks,
                     RateLimiter& limiter, std::stop_token stop)
      : shards_(std::move(shards)),
        share_(std::move(share)),
        limiter_(limiter),
        stop_(std::move(stop)),
        hands_(ranks) {}

  // Empty if the queue has too little for all ranks that have nothing.
  absl::StatusOr<v1::DealResponse> Take(int rank) ABSL_LOCKS_EXCLUDED(mutex_);

  grpc::Status Deal(grpc::ServerContext* context, const v1::DealRequest* request,
                    v1::DealResponse* response) override;

 private:
  // Until the stock has `count`, as far as the shards have them.
  absl::Status Restock(int count) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const replay::Shards shards_;
  const v1::ReserveRequest share_;
  RateLimiter& limiter_;
  const std::stop_token stop_;

  absl::Mutex mutex_;
  std::vector<std::pair<int, v1::RowKey>> stock_ ABSL_GUARDED_BY(mutex_);  // With their shards.
  std::vector<std::optional<v1::DealResponse>> hands_ ABSL_GUARDED_BY(mutex_);
  size_t rounds_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace dreamweir::learner
