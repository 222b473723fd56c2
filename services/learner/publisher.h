#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>

#include "common/data/weights.h"
#include "dreamweir/v1/weights.grpc.pb.h"

namespace dreamweir::learner {

// Pushes each topic's newest weights to its subscribers. A slow one misses sets, and delays nobody.
// Thread-safe.
class Publisher final : public v1::WeightsService::Service {
 public:
  // Returns at once; the first subscriber to send them does the encoding.
  void Publish(v1::Topic topic, Weights weights);

  grpc::Status Subscribe(grpc::ServerContext* context, const v1::SubscribeRequest* request,
                         grpc::ServerWriter<v1::SubscribeResponse>* writer) override;

 private:
  class Edition;

  absl::Mutex mutex_;
  std::map<v1::Topic, std::shared_ptr<Edition>> newest_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dreamweir::learner
