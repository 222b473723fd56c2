#include "common/base/waiting.h"

#include <algorithm>
#include <chrono>
#include <future>

namespace dreamweir {

absl::Time SteadyNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

absl::Duration CpuTime(clockid_t clock) {
  timespec spent{};
  clock_gettime(clock, &spent);
  return absl::DurationFromTimespec(spent);
}

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  // A future waits by the monotonic clock, which the standard condition variables do only with a
  // recent glibc, and ThreadSanitizer can follow it. That clock overflows after 292 years.
  const auto bounded = std::clamp(duration, absl::ZeroDuration(), absl::Hours(1'000'000));
  std::promise<void> stopped;
  const std::future<void> future = stopped.get_future();
  const std::stop_callback on_stop(stop, [&] { stopped.set_value(); });
  future.wait_for(absl::ToChronoNanoseconds(bounded));
  return !stop.stop_requested();
}

}  // namespace dreamweir
