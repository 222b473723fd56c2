#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>
#include <stop_token>
#include <thread>

#include "common/formats/weights.h"
#include "common/rpc/peer.h"
#include "common/worker/weight_relay.h"
#include "dreamweir/v1/weights.grpc.pb.h"

namespace dreamweir {

// Receives a topic's weights on a thread of its own, and holds the newest whole set.
class WeightSubscriber {
 public:
  // Subscribes to `topic`, and reconnects to a lost learner as long as it may recover. It accepts
  // whatever the current learner sends, even older weights after a restart. Subscribers on one
  // host that have the same `group`, unless that is empty, share one download.
  WeightSubscriber(rpc::Peer<v1::WeightsService> learner, v1::Topic topic, std::string group = "");

  // Returns the newest weights if they were not taken before, without waiting. Fails once the
  // subscription has failed for good.
  absl::StatusOr<std::optional<Weights>> Take();

  // Waits for weights that were not taken before. Returns Cancelled on `stop`, and fails like Take.
  absl::StatusOr<Weights> Next(const std::stop_token& stop);

 private:
  void Run(const std::stop_token& stop);
  // Takes weights from another subscriber of the group for as long as one leads it. Returns this
  // one's own relay then, or null after a stop.
  absl::StatusOr<std::unique_ptr<WeightRelay>> FollowOrLead(const std::stop_token& stop);
  // Reads one stream to its end, and sets `heard` if anything came. `relay` may be null.
  absl::Status Receive(const std::stop_token& stop, std::unique_ptr<WeightRelay>& relay,
                       bool& heard);
  absl::Status Accept(std::string_view file);

  const rpc::Peer<v1::WeightsService> learner_;
  const v1::Topic topic_;
  const std::string group_;

  absl::Mutex mutex_;
  std::optional<Weights> newest_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dreamweir
