#include "services/learner/batches/queue_batch_splitter.h"

#include <algorithm>

namespace dreamweir::learner {

absl::StatusOr<v1::DealResponse> QueueBatchSplitter::Take(int rank, const std::stop_token& stop) {
  const absl::MutexLock lock(mutex_);
  if (rank < 0 || rank >= std::ssize(assignments_))
    return InvalidArgument("there is no rank ", rank);
  if (!assignments_[rank]) {
    const auto unserved_ranks = std::ranges::count_if(assignments_, std::logical_not());
    const int needed = static_cast<int>(unserved_ranks) * share_.count();
    DW_RETURN_IF_ERROR(Restock(needed, stop));
    if (std::ssize(unassigned_) < needed) return v1::DealResponse();

    auto next = unassigned_.begin();
    for (std::optional<v1::DealResponse>& assignment : assignments_) {
      if (assignment) continue;
      assignment.emplace();
      for (size_t shard = 0; shard < shards_.size(); ++shard) assignment->add_shards();
      for (int i = 0; i < share_.count(); ++i, ++next)
        *assignment->mutable_shards(next->first)->add_keys() = next->second;
    }
    unassigned_.erase(unassigned_.begin(), next);
  }
  return std::exchange(assignments_[rank], std::nullopt).value();
}

void QueueBatchSplitter::AwaitStepsIfEmpty(int rank) {
  absl::ReleasableMutexLock lock(mutex_);
  const bool is_unserved = rank >= 0 && rank < std::ssize(assignments_) && !assignments_[rank];
  const std::optional<int64_t> emptied_at = emptied_at_;
  lock.Release();
  if (is_unserved && emptied_at && !limiter_.lock_step())
    limiter_.AwaitMoreSteps(*emptied_at, absl::Milliseconds(100));
}

absl::StatusOr<v1::DealResponse> QueueBatchSplitter::Await(int rank, const std::stop_token& stop) {
  AwaitStepsIfEmpty(rank);
  return Take(rank, stop);
}

absl::StatusOr<bool> QueueBatchSplitter::Dequeue(replay::ReplaySampler& sampler,
                                                 replay::ReplaySampler::Sequences& sequences,
                                                 const std::stop_token& stop) {
  AwaitStepsIfEmpty(0);
  const int64_t steps = limiter_.steps();
  DW_ASSIGN_OR_RETURN(const std::optional<int64_t> left,
                      sampler.Dequeue(share_.count(), sequences, stop));
  const absl::MutexLock lock(mutex_);
  OnQueueLength(steps, left.value_or(0));  // Part of a batch is as good as reserved.
  return left.has_value();
}

void QueueBatchSplitter::OnQueueLength(int64_t steps, int64_t waiting) {
  limiter_.OnQueueLength(waiting);
  emptied_at_ = waiting == 0 ? std::optional(steps) : std::nullopt;
}

absl::Status QueueBatchSplitter::Restock(int count, const std::stop_token& stop) {
  const int64_t steps = limiter_.steps();
  int64_t waiting = 0;
  v1::ReserveRequest request = share_;
  ++rounds_;  // The shards take turns in going first.
  for (size_t i = 0; i < shards_.size(); ++i) {
    const size_t shard = (rounds_ + i) % shards_.size();
    request.set_count(std::max(0, count - static_cast<int>(unassigned_.size())));
    DW_ASSIGN_OR_RETURN(const v1::ReserveResponse response,
                        shards_[shard].Call(&v1::ReplayService::Stub::Reserve, request, stop));
    for (const v1::RowKey& key : response.keys()) unassigned_.emplace_back(shard, key);
    waiting += response.waiting();
  }
  OnQueueLength(steps, waiting);
  return absl::OkStatus();
}

grpc::Status QueueBatchSplitter::Deal(grpc::ServerContext* /*context*/,
                                      const v1::DealRequest* request, v1::DealResponse* response) {
  return rpc::Answer(*response, [&] { return Await(request->rank(), stop_); });
}

}  // namespace dreamweir::learner
