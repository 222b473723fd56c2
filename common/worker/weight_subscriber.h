#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>
#include <stop_token>
#include <thread>

#include "common/formats/weights.h"
#include "common/rpc/peer.h"
#include "dreamweir/v1/weights.grpc.pb.h"

namespace dreamweir {

// Receives a topic's weights on a thread of its own, and holds the newest whole set.
class WeightSubscriber {
 public:
  // Reconnects to a learner that it loses, while that may recover. It takes whatever the learner of
  // the moment sends, also weights that a restart has rolled back.
  WeightSubscriber(rpc::Peer<v1::WeightsService> learner, v1::Topic topic);

  // A set that was not taken before, if there is one.
  absl::StatusOr<std::optional<Weights>> Take();

  // The same, but waits for one.
  absl::StatusOr<Weights> Next(const std::stop_token& stop);

 private:
  void Run(const std::stop_token& stop);
  // Reads one stream to its end. Sets `heard` if anything came.
  absl::Status Receive(const std::stop_token& stop, bool& heard);

  const rpc::Peer<v1::WeightsService> learner_;
  const v1::Topic topic_;

  absl::Mutex mutex_;
  std::optional<Weights> newest_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dreamweir
