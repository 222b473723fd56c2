#include "services/learner/batch_feed.h"

namespace dreamweir::learner {

BatchFeed::BatchFeed(clients::ReplaySampler sampler, int sequences, int rows, torch::Device device)
    : sampler_(std::move(sampler)),
      sequences_(sequences),
      rows_(rows),
      device_(device),
      thread_([this](const std::stop_token& stop) {
        const absl::Status status = CatchExceptions([&] { return Run(stop); });
        const absl::MutexLock lock(mutex_);
        failure_ = status;
      }) {}

absl::StatusOr<BatchFeed::Supply> BatchFeed::Await(absl::Duration timeout) {
  const LockWhen lock(
      mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return next_ || !failure_.ok(); }, {},
      timeout);
  DW_RETURN_IF_ERROR(failure_);
  if (next_) return Supply::kReady;
  return starved_ ? Supply::kStarved : Supply::kOnItsWay;
}

BatchFeed::Item BatchFeed::Take() {
  const absl::MutexLock lock(mutex_);
  Delivery next = std::exchange(next_, std::nullopt).value();
  return {{next.rows.Open(), next.states.Open()}, std::move(next.keys)};
}

void BatchFeed::WriteBack(clients::ReplaySampler::Keys keys, Tensors states) {
  if (states.empty()) return;
  const absl::MutexLock lock(mutex_);
  refresh_ = {.keys = std::move(keys), .states = {std::move(states), nn::Fence(device_)}};
}

absl::Status BatchFeed::Run(const std::stop_token& stop) {
  // A new thread is on GPU 0, where every rank would then take memory for a context.
  if (device_.is_cuda()) c10::impl::VirtualGuardImpl(device_.type()).setDevice(device_);
  while (!stop.stop_requested()) {
    std::optional<Delivery> refresh;
    {
      const LockWhen lock(mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return !next_; }, stop);
      refresh.swap(refresh_);
    }
    if (refresh) DW_RETURN_IF_ERROR(Send(*std::move(refresh), stop));
    DW_RETURN_IF_ERROR(Fetch(stop));
  }
  return absl::OkStatus();
}

absl::Status BatchFeed::Fetch(const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(auto sequences, sampler_.Draw(sequences_, rows_, stop));
  std::optional<Delivery> item;
  if (sequences) {
    Tensors rows;
    Tensors states;
    for (const auto& [name, column] : sequences->columns)
      rows[name] = nn::View(column).transpose(0, 1);
    for (const auto& [name, state] : sequences->states) states[name] = nn::View(state);
    item = {std::move(sequences->keys), row_courier_.Upload(rows), state_courier_.Upload(states)};
  }
  {
    const absl::MutexLock lock(mutex_);
    next_ = std::move(item);
    starved_ = !sequences;
  }
  if (!sequences) SleepFor(absl::Milliseconds(20), stop);
  return absl::OkStatus();
}

// The download waits for the update, which keeps the learner from running far ahead of a GPU.
absl::Status BatchFeed::Send(Delivery refresh, const std::stop_token& stop) {
  const int64_t offset = rows_ - refresh.states.tensors.begin()->second.size(0);
  for (auto& [name, state] : refresh.states.tensors) state = state.transpose(0, 1);
  return sampler_.UpdateStates(refresh.keys, offset, state_courier_.Download(refresh.states), stop);
}

}  // namespace dreamweir::learner
