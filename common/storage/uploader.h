#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>
#include <optional>
#include <thread>

#include "common/storage/mirror.h"

namespace dreamweir::storage {

// Uploads a mirror's changes every few seconds, on a thread of its own, and keeps trying through an
// outage. It is thread-safe.
class Uploader {
 public:
  // `on_failure` is called on that thread for each try that fails.
  Uploader(Mirror mirror, std::function<void(const absl::Status&)> on_failure);
  // Cancels an upload that is under way.
  ~Uploader();

  // Asks for everything that has been written so far to be uploaded at once.
  void Flush();
  // Returns OK once that is done, or a failure that is no outage. Until then, it returns nothing
  // after waiting for `patience`.
  std::optional<absl::Status> AwaitFlush(absl::Duration patience) const;

 private:
  void Run(const std::stop_token& stop);

  Mirror mirror_;
  const std::function<void(const absl::Status&)> on_failure_;

  mutable absl::Mutex mutex_;
  int64_t requests_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t answers_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status answer_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dreamweir::storage
