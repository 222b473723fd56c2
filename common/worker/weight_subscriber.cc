#include "common/worker/weight_subscriber.h"

#include <spdlog/spdlog.h>

namespace dreamweir {
namespace {

void WarnOfOwnDownload(const absl::Status& cause) {
  spdlog::warn("downloading weights without sharing them: {}", cause.message());
}

}  // namespace

WeightSubscriber::WeightSubscriber(rpc::Peer<v1::WeightsService> learner, v1::Topic topic,
                                   std::string group)
    : learner_(std::move(learner)),
      topic_(topic),
      group_(std::move(group)),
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

absl::Status WeightSubscriber::Accept(std::string_view file) {
  DW_ASSIGN_OR_RETURN(Weights weights, DecodeWeights(file));
  DW_RETURN_IF_ERROR(WidenRounded(weights.arrays));
  const absl::MutexLock lock(mutex_);
  newest_ = std::move(weights);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<WeightRelay>> WeightSubscriber::FollowOrLead(
    const std::stop_token& stop) {
  constexpr absl::Duration kPatience = absl::Seconds(10);
  const std::string name = absl::StrCat(group_, " ", topic_, " ", learner_.link().name(), " ",
                                        learner_.link().address());
  for (absl::Time heard = SteadyNow(); SteadyNow() - heard < kPatience;) {
    DW_ASSIGN_OR_RETURN(auto relay, WeightRelay::Lead(name));
    if (relay != nullptr) return relay;
    const absl::Time before = SteadyNow();
    DW_RETURN_IF_ERROR(WeightRelay::Follow(name, kPatience, stop,
                                           std::bind_front(&WeightSubscriber::Accept, this)));
    heard += SteadyNow() - before;
    if (!SleepFor(absl::Milliseconds(10), stop)) return nullptr;
  }
  return absl::UnavailableError("the relay's name is taken, but nobody answers there");
}

absl::Status WeightSubscriber::Receive(const std::stop_token& stop,
                                       std::unique_ptr<WeightRelay>& relay, bool& heard) {
  v1::SubscribeRequest request;
  request.set_topic(topic_);
  std::string file;
  return learner_.Read(
      &v1::WeightsService::Stub::Subscribe, request, stop,
      [&](const v1::SubscribeResponse& piece) -> absl::Status {
        heard = true;
        file += piece.data();
        if (!piece.last()) return absl::OkStatus();
        if (const absl::Status shared = relay ? relay->Offer(file) : absl::OkStatus();
            !shared.ok()) {
          WarnOfOwnDownload(shared);
          relay = nullptr;
        }
        absl::Status accepted = Accept(file);
        file.clear();
        return accepted;
      });
}

void WeightSubscriber::Run(const std::stop_token& stop) {
  std::unique_ptr<WeightRelay> relay;
  if (!group_.empty()) {
    auto led = CatchExceptions([&] { return FollowOrLead(stop); });
    if (led.ok()) {
      relay = *std::move(led);
    } else {
      WarnOfOwnDownload(led.status());
    }
  }
  absl::Time since = absl::InfiniteFuture();
  do {
    bool heard = false;
    const absl::Status status = CatchExceptions([&] { return Receive(stop, relay, heard); });
    if (heard) since = absl::InfiniteFuture();
    if (!status.ok() && !learner_.link().MayRecover(status, since)) {
      const absl::MutexLock lock(mutex_);
      failure_ = Annotate(status, "receiving weights");
      return;
    }
  } while (SleepFor(absl::Milliseconds(200), stop));
}

}  // namespace dreamweir
