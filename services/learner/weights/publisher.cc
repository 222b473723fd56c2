#include "services/learner/weights/publisher.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/rpc/transport.h"

namespace dreamweir::learner {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

std::vector<grpc::ByteBuffer> Serialize(std::string_view file) {
  std::vector<grpc::ByteBuffer> messages;
  for (size_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    v1::SubscribeResponse piece;
    piece.set_data(file.substr(offset, kPieceBytes));
    piece.set_last(offset + kPieceBytes >= file.size());
    const grpc::Slice bytes(piece.SerializeAsString());
    messages.emplace_back(&bytes, 1);
  }
  return messages;
}

absl::StatusOr<v1::Topic> TopicOf(grpc::ByteBuffer bytes) {
  v1::SubscribeRequest request;
  if (!grpc::SerializationTraits<v1::SubscribeRequest>::Deserialize(&bytes, &request).ok())
    return InvalidArgument("that is no SubscribeRequest");
  const v1::Topic topic = request.topic();
  if (topic == v1::TOPIC_UNSPECIFIED || !v1::Topic_IsValid(topic))
    return InvalidArgument("there is no topic ", topic);
  return topic;
}

}  // namespace

// One subscriber's call. It finishes the set that it has begun, and then goes on to the newest.
class Publisher::Stream final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  Stream(Publisher& publisher, v1::Topic topic, int64_t first)
      : publisher_(publisher), topic_(topic), first_(first) {}

  // Returns false for another topic, and for weights that were outdated when it subscribed.
  bool Wants(int topic, int64_t number) const { return topic == topic_ && number >= first_; }

  void Offer(Messages messages) {
    const absl::MutexLock lock(mutex_);
    next_ = std::move(messages);
    GoOn();
  }

  void End(const grpc::Status& status) {
    const absl::MutexLock lock(mutex_);
    if (!std::exchange(ended_, true)) Finish(status);
  }

 private:
  void OnWriteDone(bool ok) override {
    if (!ok) return End(grpc::Status::CANCELLED);
    const absl::MutexLock lock(mutex_);
    writing_ = false;
    GoOn();
  }

  void OnCancel() override { End(grpc::Status::CANCELLED); }

  void OnDone() override {
    std::shared_ptr<Stream> self;  // Outlives the lock.
    const absl::MutexLock lock(publisher_.mutex_);
    self = std::move(publisher_.streams_.extract(this).mapped());
  }

  void GoOn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (writing_ || ended_) return;
    if (current_ == nullptr || sent_ == current_->size()) {
      current_ = std::exchange(next_, nullptr);
      sent_ = 0;
    }
    writing_ = current_ != nullptr;
    if (writing_) StartWrite(&(*current_)[sent_++]);
  }

  Publisher& publisher_;
  const v1::Topic topic_;
  const int64_t first_;

  absl::Mutex mutex_;
  Messages current_ ABSL_GUARDED_BY(mutex_), next_ ABSL_GUARDED_BY(mutex_);
  size_t sent_ ABSL_GUARDED_BY(mutex_) = 0;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
};

void Publisher::Publish(v1::Topic topic, Weights weights) {
  PublishLater(topic, [held = std::move(weights)]() mutable { return std::move(held); });
}

void Publisher::PublishLater(v1::Topic topic, Fetch fetch) {
  const absl::MutexLock lock(mutex_);
  topics_[topic] = {topics_[topic].published + 1, topics_[topic].fetched, std::move(fetch)};
}

absl::Status Publisher::status() const {
  const absl::MutexLock lock(mutex_);
  return status_;
}

void Publisher::AwaitFetches(const std::stop_token& stop) const {
  const auto is_idle = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return std::ranges::all_of(topics_,
                               [](const Topic& one) { return one.fetched == one.published; });
  };
  const LockWhen lock(mutex_, is_idle, stop);
}

void Publisher::Encode(const std::stop_token& stop) {
  const auto has_work = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return std::ranges::any_of(topics_, [](const Topic& one) { return one.pending != nullptr; });
  };
  while (LockWhen(mutex_, has_work, stop).ready() && !stop.stop_requested()) {
    for (int topic = 0; topic < v1::Topic_ARRAYSIZE; ++topic) EncodePending(topic);
  }
}

void Publisher::EncodePending(int topic) {
  absl::ReleasableMutexLock taking(mutex_);
  Fetch fetch = std::exchange(topics_[topic].pending, nullptr);
  const int64_t number = topics_[topic].published;
  taking.Release();
  if (fetch == nullptr) return;
  const absl::StatusOr<Weights> weights = CatchExceptions([&] { return fetch(); });
  fetch = nullptr;
  absl::ReleasableMutexLock noting(mutex_);
  topics_[topic].fetched = number;
  status_.Update(weights.status());
  noting.Release();
  if (!weights.ok()) return;
  const Messages messages =
      std::make_shared<Messages::element_type>(Serialize(EncodeWeights(*weights)));

  absl::ReleasableMutexLock storing(mutex_);
  if (topics_[topic].published == number) topics_[topic].newest = messages;
  const auto streams = streams_;
  storing.Release();
  for (const auto& [key, stream] : streams) {
    if (stream->Wants(topic, number)) stream->Offer(messages);
  }
}

grpc::ServerWriteReactor<grpc::ByteBuffer>* Publisher::Subscribe(
    grpc::CallbackServerContext* /*context*/, const grpc::ByteBuffer* request) {
  const absl::StatusOr<v1::Topic> asked = TopicOf(*request);
  const v1::Topic topic = asked.value_or(v1::TOPIC_UNSPECIFIED);
  const absl::MutexLock lock(mutex_);
  const auto stream = std::make_shared<Stream>(*this, topic, topics_[topic].published);
  streams_[stream.get()] = stream;
  if (asked.ok()) {
    stream->Offer(topics_[topic].newest);
  } else {
    stream->End(rpc::Handle([&] { return asked.status(); }));
  }
  return stream.get();
}

}  // namespace dreamweir::learner
