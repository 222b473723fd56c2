#include "common/worker/weight_subscriber.h"

namespace dreamweir {

WeightSubscriber::WeightSubscriber(rpc::Peer<v1::WeightsService> learner, v1::Topic topic)
    : learner_(std::move(learner)),
      topic_(topic),
      thread_(std::bind_front(&WeightSubscriber::Run, this)) {}

absl::StatusOr<std::optional<Weights>> WeightSubscriber::Take() {
  const absl::MutexLock lock(mutex_);
  DW_RETURN_IF_ERROR(failure_);
  return std::exchange(newest_, std::nullopt);
}

absl::StatusOr<Weights> WeightSubscriber::Next(const std::stop_token& stop) {
  const LockWhen lock(
      mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return newest_ || !failure_.ok(); }, stop);
  DW_RETURN_IF_ERROR(failure_);
  std::optional<Weights> weights = std::exchange(newest_, std::nullopt);
  if (!weights || stop.stop_requested()) return absl::CancelledError("interrupted");
  return *std::move(weights);
}

absl::Status WeightSubscriber::Receive(const std::stop_token& stop, bool& heard) {
  v1::SubscribeRequest request;
  request.set_topic(topic_);
  std::string file;
  return learner_.Read(&v1::WeightsService::Stub::Subscribe, request, stop,
                       [&](const v1::SubscribeResponse& piece) -> absl::Status {
                         heard = true;
                         file += piece.data();
                         if (!piece.last()) return absl::OkStatus();
                         DW_ASSIGN_OR_RETURN(Weights weights, DecodeWeights(file));
                         file.clear();
                         const absl::MutexLock lock(mutex_);
                         newest_ = std::move(weights);
                         return absl::OkStatus();
                       });
}

void WeightSubscriber::Run(const std::stop_token& stop) {
  absl::Time since = absl::InfiniteFuture();
  do {
    bool heard = false;
    const absl::Status status = CatchExceptions([&] { return Receive(stop, heard); });
    if (heard) since = absl::InfiniteFuture();
    if (!status.ok() && !learner_.link().MayRecover(status, since)) {
      const absl::MutexLock lock(mutex_);
      failure_ = Annotate(status, "receiving weights");
      return;
    }
  } while (SleepFor(absl::Milliseconds(200), stop));
}

}  // namespace dreamweir
