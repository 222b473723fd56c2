// Waits that a stop token cuts short.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <ctime>
#include <stop_token>

namespace dreamweir {

// A clock that never jumps. Only differences between its times have meaning.
absl::Time SteadyNow();

// Returns the processor time that a thread's or a process's `clock` has counted, or 0 if it is
// gone.
absl::Duration CpuTime(clockid_t clock);

// False if `stop` came first.
bool SleepFor(absl::Duration duration, const std::stop_token& stop);

// Holds a mutex, from when `ready()` is true, `timeout` has passed or `stop` is requested.
class ABSL_SCOPED_LOCKABLE LockWhen {
 public:
  template <typename Predicate>
  LockWhen(absl::Mutex& mutex, Predicate ready, const std::stop_token& stop,
           absl::Duration timeout = absl::InfiniteDuration()) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : wake_(stop, Wake{mutex}), mutex_(mutex) {
    const auto done = [&] { return stop.stop_requested() || ready(); };
    mutex.LockWhenWithTimeout(absl::Condition(&done), timeout);
    ready_ = ready();
  }
  ~LockWhen() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

  bool ready() const { return ready_; }

 private:
  // Releasing a mutex makes its waiters look at their conditions again.
  struct Wake {
    absl::Mutex& mutex;
    void operator()() const { const absl::MutexLock lock(mutex); }
  };

  std::stop_callback<Wake> wake_;
  absl::Mutex& mutex_;
  bool ready_;
};

// Says when something that recurs is due. The first time is one period from now.
class Every {
 public:
  explicit Every(absl::Duration period) : period_(period) {}

  bool Due() {
    const absl::Time now = SteadyNow();
    if (now - last_ < period_) return false;
    last_ = now;
    return true;
  }

 private:
  absl::Duration period_;
  absl::Time last_ = SteadyNow();
};

}  // namespace dreamweir
