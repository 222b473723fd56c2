#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>
#include <string>
#include <thread>

namespace dreamweir {

// For calls that may never return and cannot be cancelled, as when NCCL hangs while it aborts. If a
// watched thread shows no sign of life for `patience`, this ends the process with status 1.
class Watchdog {
 public:
  // `last_words` gets the cause, on another thread, and has a few seconds.
  Watchdog(absl::Duration patience, std::function<void(const std::string&)> last_words);

  // A sign of life: the thread is about to do `activity`.
  void Expect(std::string activity);
  // Until the next Expect.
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
