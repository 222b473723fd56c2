#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <array>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "common/formats/weights.h"
#include "dreamweir/v1/weights.grpc.pb.h"

namespace dreamweir::learner {

// Pushes each topic's newest weights to its subscribers. A slow one misses sets, and delays nobody.
// All share one serialized copy, and none has a thread. Thread-safe.
class Publisher final
    : public v1::WeightsService::WithRawCallbackMethod_Subscribe<v1::WeightsService::Service> {
 public:
  Publisher() : encoder_(std::bind_front(&Publisher::Encode, this)) {}

  // Returns at once.
  void Publish(v1::Topic topic, Weights weights);

  grpc::ServerWriteReactor<grpc::ByteBuffer>* Subscribe(grpc::CallbackServerContext* context,
                                                        const grpc::ByteBuffer* request) override;

 private:
  class Stream;
  using Messages = std::shared_ptr<const std::vector<grpc::ByteBuffer>>;  // Of one set.
  struct Topic {
    int64_t published = 0;           // How many sets so far.
    std::optional<Weights> pending;  // The newest, until the encoder takes it.
    Messages newest;                 // Null until that is encoded.
  };

  void Encode(const std::stop_token& stop);
  void EncodePending(int topic);

  absl::Mutex mutex_;
  std::array<Topic, v1::Topic_ARRAYSIZE> topics_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<const Stream*, std::shared_ptr<Stream>> streams_ ABSL_GUARDED_BY(mutex_);
  std::jthread encoder_;
};

}  // namespace dreamweir::learner
