#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>
#include <string>
#include <thread>

namespace dreamweir {

// Ends the process with status 1 if a watched activity lasts longer than `patience`. It guards
// calls that may never return and cannot be cancelled, as when NCCL hangs while it aborts.
// Thread-safe.
class Watchdog {
 public:
  // Before the exit, `last_words` is called with the cause on another thread, and has 2 seconds.
  Watchdog(absl::Duration patience, std::function<void(const std::string&)> last_words);

  // Restarts the timer for `activity`, which the caller is about to begin.
  void Expect(std::string activity);
  // Suspends the watch until the next Expect().
  void Rest();

 private:
  void Run(const std::stop_token& stop);

  const absl::Duration patience_;
  const std::function<void(const std::string&)> last_words_;

  absl::Mutex mutex_;
  std::string activity_ ABSL_GUARDED_BY(mutex_);
  absl::Duration waited_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dreamweir
