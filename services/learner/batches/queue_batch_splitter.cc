#include "services/learner/batches/queue_batch_splitter.h"

#include <algorithm>

namespace dreamweir::learner {

absl::StatusOr<v1::DealResponse> QueueBatchSplitter::Take(int rank) {
  const absl::MutexLock lock(mutex_);
  if (rank < 0 || rank >= std::ssize(hands_)) return InvalidArgument("there is no rank ", rank);
  if (!hands_[rank]) {
    const auto empty_hands = std::ranges::count_if(hands_, std::logical_not());
    const int needed = static_cast<int>(empty_hands) * share_.count();
    DW_RETURN_IF_ERROR(Restock(needed));
    if (std::ssize(stock_) < needed) return v1::DealResponse();

    auto next = stock_.begin();
    for (std::optional<v1::DealResponse>& hand : hands_) {
      if (hand) continue;
      hand.emplace();
      for (size_t shard = 0; shard < shards_.size(); ++shard) hand->add_shards();
      for (int i = 0; i < share_.count(); ++i, ++next)
        *hand->mutable_shards(next->first)->add_keys() = next->second;
    }
    stock_.erase(stock_.begin(), next);
  }
  return std::exchange(hands_[rank], std::nullopt).value();
}

absl::Status QueueBatchSplitter::Restock(int count) {
  int64_t waiting = 0;
  v1::ReserveRequest request = share_;
  ++rounds_;  // The shards take turns in going first.
  for (size_t i = 0; i < shards_.size(); ++i) {
    const size_t shard = (rounds_ + i) % shards_.size();
    request.set_count(std::max(0, count - static_cast<int>(stock_.size())));
    DW_ASSIGN_OR_RETURN(const v1::ReserveResponse response,
                        shards_[shard].Call(&v1::ReplayService::Stub::Reserve, request, stop_));
    for (const v1::RowKey& key : response.keys()) stock_.emplace_back(shard, key);
    waiting += response.waiting();
  }
  limiter_.OnQueueLength(waiting);
  return absl::OkStatus();
}

grpc::Status QueueBatchSplitter::Deal(grpc::ServerContext* /*context*/,
                                      const v1::DealRequest* request, v1::DealResponse* response) {
  return rpc::Answer(*response, [&] {
    const int64_t steps = limiter_.steps();
    absl::StatusOr<v1::DealResponse> hand = Take(request->rank());
    if (hand.ok() && hand->shards().empty() && !limiter_.lock_step())
      limiter_.AwaitMoreSteps(steps, absl::Milliseconds(100));
    return hand;
  });
}

}  // namespace dreamweir::learner
