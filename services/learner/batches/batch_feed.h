#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "common/agents/trainer.h"
#include "common/nn/core/streams.h"
#include "common/replay/client/replay_sampler.h"
#include "dreamweir/v1/weights.grpc.pb.h"
#include "services/learner/batches/stale_rows.h"
#include "services/learner/rate_limiter/rate_limiter.h"

namespace dreamweir::learner {

inline v1::Window WindowOf(const agents::Trainer& trainer) {
  return replay::MakeWindow(trainer.lead_rows(), trainer.rows_per_sequence() - trainer.lead_rows());
}

// Talks to replay while the learner computes: fetches one batch ahead, and writes states and
// priorities back.
class BatchFeed {
 public:
  enum class Supply { kReady, kOnItsWay, kStarved };

  struct Source {
    replay::ReplaySampler sampler;
    int sequences;
    // Only a queue has one of these. The first asks the QueueBatchSplitter for this rank's next
    // sequences, and the second is its Dequeue().
    std::function<absl::StatusOr<v1::DealResponse>(const std::stop_token&)> deal;
    std::function<absl::StatusOr<bool>(replay::ReplaySampler&, replay::ReplaySampler::Sequences&,
                                       const std::stop_token&)>
        dequeue;
    std::optional<StaleRows> stale_rows;  // It is there if the agent has a max_weight_lag.
    // Only the first rank has one, and tells it when replay has too little.
    RateLimiter* limiter = nullptr;
    // If set, there is no thread and no fetching ahead, so all happens in one fixed order.
    bool lock_step = false;
  };

  struct Item {
    agents::Batch batch;
    replay::ReplaySampler::Keys keys;
    std::vector<double> probabilities;
    double weight_version;              // This is the mean over its rows.
    std::optional<double> stale_share;  // It is there if the agent has a max_weight_lag.
  };

  BatchFeed(Source source, torch::Device device);

  // Waits up to `timeout` for a batch. kStarved means that replay holds too few sequences.
  absl::StatusOr<Supply> Await(absl::Duration timeout, const std::stop_token& stop);

  // Returns the batch, ready for the calling thread's GPU stream. Await must have returned kReady.
  Item Take();

  // Queues the result's states and priorities, which go to replay during the next update.
  void WriteBack(replay::ReplaySampler::Keys keys, const agents::Trainer::Result& result);

 private:
  struct Delivery {
    replay::ReplaySampler::Keys keys;
    std::vector<double> probabilities;
    nn::AsyncCopier::PendingTensors rows, states;
    double weight_version;
    std::optional<double> stale_share;
  };
  struct Refresh {
    replay::ReplaySampler::Keys keys;
    Tensors states;
    Tensor priorities;
    nn::Fence written;
  };

  absl::Status Run(const std::stop_token& stop);
  // Writes back the results that are due, and fetches a batch.
  absl::Status Exchange(const std::stop_token& stop);
  // Reads a batch into `sequences_`. Returns false, after a short wait, if replay has too few.
  absl::StatusOr<bool> Read(const std::stop_token& stop);
  // Starts to copy `sequences_` to the device. Returns nothing if all of their rows are stale.
  std::optional<Delivery> Upload();
  absl::Status Fetch(const std::stop_token& stop);
  absl::Status Send(Refresh refresh, const std::stop_token& stop);

  Source source_;
  const torch::Device device_;
  replay::ReplaySampler::Sequences sequences_;
  nn::AsyncCopier row_copier_{device_}, state_copier_{device_};

  absl::Mutex mutex_;
  std::optional<Delivery> next_ ABSL_GUARDED_BY(mutex_);
  // An update's results move from `newest_` to `due_` only once the next batch is taken. Otherwise
  // a thread that woke late would wait for the update that has just begun before it fetched a
  // batch.
  std::optional<Refresh> newest_ ABSL_GUARDED_BY(mutex_);
  std::optional<Refresh> due_ ABSL_GUARDED_BY(mutex_);
  bool starved_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dreamweir::learner
