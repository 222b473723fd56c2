#include "common/storage/uploader.h"

#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir::storage {
namespace {

constexpr absl::Duration kPeriod = absl::Seconds(5);

}  // namespace

Uploader::Uploader(Mirror mirror, std::function<void(const absl::Status&)> on_failure)
    : mirror_(std::move(mirror)),
      on_failure_(std::move(on_failure)),
      thread_(std::bind_front(&Uploader::Run, this)) {}

Uploader::~Uploader() {
  thread_.request_stop();
  mirror_.folder().Cancel();
}

void Uploader::Flush() {
  const absl::MutexLock lock(mutex_);
  ++requests_;
}

std::optional<absl::Status> Uploader::AwaitFlush(absl::Duration patience) const {
  const LockWhen lock(
      mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return answers_ == requests_; }, {}, patience);
  return lock.ready() ? std::optional(answer_) : std::nullopt;
}

void Uploader::Run(const std::stop_token& stop) {
  for (int64_t seen = 0;;) {
    bool is_flush = false;
    {
      const LockWhen lock(
          mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return requests_ > seen; }, stop, kPeriod);
      seen = requests_;
      is_flush = answers_ < requests_;
    }
    absl::Status status;
    // NotFound means that a file was deleted before its turn, so there may be a newer one.
    while (!stop.stop_requested() &&
           absl::IsNotFound(status = CatchExceptions([&] { return mirror_.Upload(is_flush); })) &&
           SleepFor(absl::Milliseconds(100), stop)) {
    }
    if (stop.stop_requested()) return;
    if (!status.ok()) on_failure_(status);
    if (absl::IsUnavailable(status)) continue;
    const absl::MutexLock lock(mutex_);
    answers_ = seen;
    answer_ = status;
  }
}

}  // namespace dreamweir::storage
