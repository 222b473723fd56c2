#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/any_invocable.h>
#include <absl/synchronization/mutex.h>

#include <array>
#include <memory>
#include <thread>
#include <vector>

#include "common/formats/weights.h"
#include "dreamweir/v1/weights.grpc.pb.h"

namespace dreamweir::learner {

// Pushes each topic's newest weights to its subscribers. A slow subscriber misses versions, and
// delays no other. All share one serialized copy, and none needs a thread. It is thread-safe.
class Publisher final
    : public v1::WeightsService::WithRawCallbackMethod_Subscribe<v1::WeightsService::Service> {
 public:
  Publisher() : encoder_(std::bind_front(&Publisher::Encode, this)) {}

  // Replaces the topic's weights. It returns at once, and another thread encodes and sends them.
  void Publish(v1::Topic topic, Weights weights);
  // Does the same with weights that the other thread gets from `fetch`, if no newer ones come
  // first. If that fails, nothing is sent, and status() has the error from then on.
  using Fetch = absl::AnyInvocable<absl::StatusOr<Weights>()>;
  void PublishLater(v1::Topic topic, Fetch fetch);
  absl::Status status() const;
  // Waits until status() covers all earlier calls, or until a stop.
  void AwaitFetches(const std::stop_token& stop) const;

  grpc::ServerWriteReactor<grpc::ByteBuffer>* Subscribe(grpc::CallbackServerContext* context,
                                                        const grpc::ByteBuffer* request) override;

 private:
  class Stream;
  // This holds one version of the weights, in pieces.
  using Messages = std::shared_ptr<const std::vector<grpc::ByteBuffer>>;
  struct Topic {
    int64_t published = 0;  // This counts the calls of Publish.
    int64_t fetched = 0;    // This is the newest of those calls whose fetch has ended.
    Fetch pending;          // The newest weights wait here for the encoder.
    Messages newest;        // It is null until the newest weights are encoded.
  };

  void Encode(const std::stop_token& stop);
  void EncodePending(int topic);

  mutable absl::Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::array<Topic, v1::Topic_ARRAYSIZE> topics_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<const Stream*, std::shared_ptr<Stream>> streams_ ABSL_GUARDED_BY(mutex_);
  std::jthread encoder_;
};

}  // namespace dreamweir::learner
