#include "services/learner/batches/batch_feed.h"

#include <numeric>

#include "common/data/space.h"
#include "services/learner/batches/loss_mask.h"

namespace dreamweir::learner {
namespace {

// The mask travels to the device with the columns, under this name.
constexpr char kLossMask[] = "loss_mask";

}  // namespace

BatchFeed::BatchFeed(Source source, torch::Device device)
    : source_(std::move(source)), device_(device) {
  if (source_.lock_step) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const absl::Status status = CatchExceptions([&] { return Run(stop); });
    const absl::MutexLock lock(mutex_);
    failure_ = status;
  });
}

absl::StatusOr<BatchFeed::Supply> BatchFeed::Await(absl::Duration timeout,
                                                   const std::stop_token& stop) {
  if (source_.lock_step) {
    DW_RETURN_IF_ERROR(Exchange(stop));
    timeout = absl::ZeroDuration();
  }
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
  if (newest_) due_ = std::exchange(newest_, std::nullopt);
  Item item{.batch = {.rows = next.rows.Open(), .states = next.states.Open()},
            .keys = std::move(next.keys),
            .probabilities = std::move(next.probabilities),
            .weight_version = next.weight_version,
            .stale_share = next.stale_share};
  if (const auto mask = item.batch.rows.extract(kLossMask))
    item.batch.loss_mask = mask.mapped() != 0;
  return item;
}

void BatchFeed::WriteBack(replay::ReplaySampler::Keys keys, const agents::Trainer::Result& result) {
  if (result.states.empty() && !result.priorities.defined()) return;
  const absl::MutexLock lock(mutex_);
  (source_.lock_step ? due_ : newest_) = {std::move(keys), result.states, result.priorities,
                                          nn::Fence(device_)};
}

absl::Status BatchFeed::Run(const std::stop_token& stop) {
  // A new thread is on GPU 0, where every rank would then take memory for a context.
  if (device_.is_cuda()) c10::impl::VirtualGuardImpl(device_.type()).setDevice(device_);
  while (!stop.stop_requested()) {
    LockWhen(mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return !next_; }, stop).ready();
    DW_RETURN_IF_ERROR(Exchange(stop));
  }
  return absl::OkStatus();
}

absl::Status BatchFeed::Exchange(const std::stop_token& stop) {
  std::optional<Refresh> refresh;
  {
    const absl::MutexLock lock(mutex_);
    refresh.swap(due_);
  }
  if (refresh) DW_RETURN_IF_ERROR(Send(*std::move(refresh), stop));
  return Fetch(stop);
}

absl::StatusOr<bool> BatchFeed::Read(const std::stop_token& stop) {
  if (source_.dequeue) return source_.dequeue(source_.sampler, sequences_, stop);
  if (!source_.deal) {
    DW_ASSIGN_OR_RETURN(const bool drawn,
                        source_.sampler.Sample(source_.sequences, sequences_, stop));
    if (!drawn && !source_.lock_step) SleepFor(absl::Milliseconds(20), stop);
    return drawn;
  }
  DW_ASSIGN_OR_RETURN(const v1::DealResponse assignment, source_.deal(stop));
  if (assignment.shards().empty()) return false;
  replay::ReplaySampler::Keys keys;
  for (const auto& shard : assignment.shards()) keys.push_back(shard.keys());
  return source_.sampler.Read(keys, sequences_, stop);
}

std::optional<BatchFeed::Delivery> BatchFeed::Upload() {
  const Arrays& columns = sequences_.columns;
  const Array& weight_versions = columns.at(column::kWeightVersion);
  std::optional<Array> is_stale;
  std::optional<double> stale_share;
  if (source_.stale_rows) {
    is_stale = source_.stale_rows->Mark(weight_versions);
    if (!is_stale) return std::nullopt;
    stale_share = source_.stale_rows->ShareOf(*is_stale, columns.at(column::kIsLast));
  }

  Tensors rows;
  const std::optional<Array> loss_mask = MakeLossMask(columns, is_stale);
  if (loss_mask) rows[kLossMask] = nn::View(*loss_mask).transpose(0, 1);
  for (const auto& [name, column] : columns) {
    if (name != column::kWeightVersion && name != column::kIsContext)
      rows[name] = nn::View(column).transpose(0, 1);
  }
  Tensors states;
  for (const auto& [name, state] : sequences_.states) states[name] = nn::View(state);
  const auto versions = weight_versions.values<int64_t>();
  return Delivery{.keys = sequences_.keys,
                  .probabilities = sequences_.probabilities,
                  .rows = row_copier_.Upload(rows),
                  .states = state_copier_.Upload(states),
                  .weight_version = std::reduce(versions.begin(), versions.end(), 0.0) /
                                    static_cast<double>(versions.size()),
                  .stale_share = stale_share};
}

absl::Status BatchFeed::Fetch(const std::stop_token& stop) {
  // Counted first: steps that arrive during a failed read still owe their updates.
  const int64_t steps = source_.limiter == nullptr ? 0 : source_.limiter->steps();
  DW_ASSIGN_OR_RETURN(const bool read, Read(stop));
  if (!read && source_.limiter != nullptr) source_.limiter->OnReplayEmpty(steps);
  std::optional<Delivery> item;
  if (read) {
    item = Upload();
    if (!item) return absl::OkStatus();
  }
  const absl::MutexLock lock(mutex_);
  next_ = std::move(item);
  starved_ = !read;
  return absl::OkStatus();
}

// A download waits for the update, which keeps the learner from running far ahead of a GPU.
absl::Status BatchFeed::Send(Refresh refresh, const std::stop_token& stop) {
  const replay::ReplaySampler& sampler = source_.sampler;
  if (refresh.priorities.defined()) {
    const Arrays host = state_copier_.Download({{{"", refresh.priorities}}, refresh.written});
    DW_RETURN_IF_ERROR(sampler.UpdatePriorities(refresh.keys, host.at("").values<float>(), stop));
  }
  if (refresh.states.empty()) return absl::OkStatus();
  const int64_t offset = sampler.window().length() - refresh.states.begin()->second.size(0);
  for (auto& [name, state] : refresh.states) state = state.transpose(0, 1);
  return sampler.UpdateStates(refresh.keys, offset,
                              state_copier_.Download({refresh.states, refresh.written}), stop);
}

}  // namespace dreamweir::learner
