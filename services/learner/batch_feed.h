#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>
#include <thread>

#include "common/agents/trainer.h"
#include "common/clients/replay_sampler.h"
#include "common/nn/streams.h"

namespace dreamweir::learner {

// Talks to replay while the learner computes: fetches one batch ahead, and writes states back.
class BatchFeed {
 public:
  enum class Supply { kReady, kOnItsWay, kStarved };

  struct Item {
    agents::Batch batch;
    clients::ReplaySampler::Keys keys;
  };

  BatchFeed(clients::ReplaySampler sampler, int sequences, int rows, torch::Device device);

  // Waits up to `timeout` for a batch. kStarved means that replay holds no sequence yet.
  absl::StatusOr<Supply> Await(absl::Duration timeout);

  // Only after kReady. The batch is for the calling thread's stream.
  Item Take();

  // `states` are a Trainer::Result's. They are dropped if newer ones come before they were sent.
  void WriteBack(clients::ReplaySampler::Keys keys, Tensors states);

 private:
  struct Delivery {
    clients::ReplaySampler::Keys keys;
    nn::Courier::Parcel rows, states;
  };

  absl::Status Run(const std::stop_token& stop);
  absl::Status Fetch(const std::stop_token& stop);
  absl::Status Send(Delivery refresh, const std::stop_token& stop);

  clients::ReplaySampler sampler_;
  const int sequences_;
  const int rows_;
  const torch::Device device_;
  nn::Courier row_courier_{device_}, state_courier_{device_};

  absl::Mutex mutex_;
  std::optional<Delivery> next_ ABSL_GUARDED_BY(mutex_);
  std::optional<Delivery> refresh_ ABSL_GUARDED_BY(mutex_);
  bool starved_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dreamweir::learner
