#include "common/base/write_queue.h"

#include <deque>
#include <thread>

#include "common/base/pinned_directory.h"
#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir {
namespace {

constexpr size_t kMostWaiting = 100'000;

}  // namespace

struct WriteQueue::State {
  bool HasNews() const ABSL_SHARED_LOCKS_REQUIRED(mutex) { return closed || !waiting.empty(); }

  absl::Mutex mutex;
  std::deque<absl::AnyInvocable<absl::Status() &&>> waiting ABSL_GUARDED_BY(mutex);
  absl::Time busy_since ABSL_GUARDED_BY(mutex) = absl::InfiniteFuture();
  absl::Status failure ABSL_GUARDED_BY(mutex);
  bool closed ABSL_GUARDED_BY(mutex) = false;
};

WriteQueue::WriteQueue(std::string subject, std::shared_ptr<const void> needed)
    : subject_(std::move(subject)), state_(std::make_shared<State>()) {
  std::thread([state = state_, needed = std::move(needed)] { Run(state); }).detach();
}

WriteQueue::~WriteQueue() {
  const absl::MutexLock lock(state_->mutex);
  state_->closed = true;
}

void WriteQueue::Run(const std::shared_ptr<State>& state) {
  while (true) {
    absl::ReleasableMutexLock lock(state->mutex, absl::Condition(state.get(), &State::HasNews));
    if (state->closed) return;
    auto write = std::move(state->waiting.front());
    state->waiting.pop_front();
    state->busy_since = SteadyNow();
    lock.Release();
    const absl::Status status = CatchExceptions([&] { return std::move(write)(); });
    const absl::MutexLock relock(state->mutex);
    state->failure.Update({status.code(), WithRealPaths(status.message())});
    state->busy_since = absl::InfiniteFuture();
  }
}

void WriteQueue::Post(absl::AnyInvocable<absl::Status() &&> write) {
  const absl::MutexLock lock(state_->mutex);
  if (state_->waiting.size() < kMostWaiting) return state_->waiting.push_back(std::move(write));
  state_->failure.Update(absl::DataLossError("writes to " + subject_ + " have been dropped"));
}

bool WriteQueue::idle() const {
  const absl::MutexLock lock(state_->mutex);
  return state_->waiting.empty() && state_->busy_since == absl::InfiniteFuture();
}

absl::Status WriteQueue::CheckMoving(absl::Duration patience) const {
  const absl::MutexLock lock(state_->mutex);
  if (SteadyNow() - state_->busy_since <= patience) return absl::OkStatus();
  return absl::DeadlineExceededError(absl::StrCat("a write to ", subject_, " has been blocked for ",
                                                  absl::FormatDuration(patience)));
}

absl::Status WriteQueue::TakeFailure() {
  const absl::MutexLock lock(state_->mutex);
  return std::exchange(state_->failure, absl::OkStatus());
}

}  // namespace dreamweir
