// Clocks, and waits that a stop token can interrupt.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <ctime>
#include <stop_token>

namespace dreamweir {

// Returns the time on a monotonic clock. Only differences between these times have meaning.
absl::Time SteadyNow();

// Returns the CPU time on a thread's or a process's `clock`, or 0 if its owner is gone.
absl::Duration CpuTime(clockid_t clock);

// Sleeps for `duration`. Returns false, without finishing the sleep, if `stop` is requested.
bool SleepFor(absl::Duration duration, const std::stop_token& stop);

// Waits until `ready()` is true, `timeout` has passed or `stop` is requested, and in each case then
// holds the mutex until it is destroyed.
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

  // Returns whether the predicate was true when the wait ended.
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

// Times a periodic task: Due() returns true at most once per period, and first one period after
// construction.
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
