#include "services/learner/publisher.h"

#include <absl/base/call_once.h>

#include "common/base/waiting.h"
#include "common/rpc/transport.h"

namespace dreamweir::learner {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

bool Send(std::string_view file, grpc::ServerWriter<v1::SubscribeResponse>& writer) {
  for (size_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    v1::SubscribeResponse piece;
    piece.set_data(file.substr(offset, kPieceBytes));
    piece.set_last(offset + kPieceBytes >= file.size());
    if (!writer.Write(piece)) return false;
  }
  return true;
}

}  // namespace

class Publisher::Edition {
 public:
  explicit Edition(Weights weights) : weights_(std::move(weights)) {}

  std::string_view File() {
    absl::call_once(encoded_, [&] { file_ = EncodeWeights(std::exchange(weights_, {})); });
    return file_;
  }

 private:
  Weights weights_;
  absl::once_flag encoded_;
  std::string file_;
};

void Publisher::Publish(v1::Topic topic, Weights weights) {
  auto edition = std::make_shared<Edition>(std::move(weights));
  const absl::MutexLock lock(mutex_);
  newest_[topic].swap(edition);
}

grpc::Status Publisher::Subscribe(grpc::ServerContext* context, const v1::SubscribeRequest* request,
                                  grpc::ServerWriter<v1::SubscribeResponse>* writer) {
  return rpc::Handle([&] {
    const v1::Topic topic = request->topic();
    if (topic == v1::TOPIC_UNSPECIFIED || !v1::Topic_IsValid(topic)) {
      return InvalidArgument("there is no topic ", topic);
    }
    std::weak_ptr<Edition> sent;
    const auto is_news = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
      return newest_.contains(topic) && newest_.at(topic) != sent.lock();
    };
    while (!context->IsCancelled()) {
      std::shared_ptr<Edition> edition;
      if (const LockWhen lock(mutex_, is_news, {}, absl::Milliseconds(250)); lock.ready()) {
        sent = edition = newest_.at(topic);
      }
      if (edition != nullptr && !Send(edition->File(), *writer)) break;
    }
    return absl::OkStatus();
  });
}

}  // namespace dreamweir::learner
