#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>

#include "common/base/waiting.h"
#include "common/storage/uploader.h"

namespace dreamweir::coordinator {

// Uploads a live run's directory, for an experiment that must never wait. Only one thread may call
// it.
class RunUploads {
 public:
  explicit RunUploads(storage::Mirror mirror)
      : uploader_(std::move(mirror), [this](const absl::Status& failure) {
          const absl::MutexLock lock(mutex_);
          failure_ = failure;
        }) {}

  // Returns the newest failure since the last call, or OK.
  absl::Status TakeFailure() {
    const absl::MutexLock lock(mutex_);
    if (finishing_ && !failure_.ok()) failing_since_ = std::min(failing_since_, SteadyNow());
    return std::exchange(failure_, absl::OkStatus());
  }

  // Uploads all that was written before the first call. Call it until it returns the outcome, which
  // is a failure once an outage has lasted for `patience`.
  std::optional<absl::Status> Finish(absl::Duration patience) {
    if (!finishing_) uploader_.Flush();
    finishing_ = true;
    std::optional<absl::Status> outcome = uploader_.AwaitFlush(absl::ZeroDuration());
    if (outcome || SteadyNow() - failing_since_ < patience) return outcome;
    return absl::UnavailableError("the object storage could not be reached");
  }

 private:
  absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  bool finishing_ = false;
  absl::Time failing_since_ = absl::InfiniteFuture();
  storage::Uploader uploader_;
};

}  // namespace dreamweir::coordinator
