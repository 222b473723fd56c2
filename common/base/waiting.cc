#include "common/base/waiting.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace dreamweir {

absl::Time SteadyNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  // The standard library's, which ThreadSanitizer can follow. Its clock overflows after 292 years.
  const auto bounded = std::clamp(duration, absl::ZeroDuration(), absl::Hours(1'000'000));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoNanoseconds(bounded),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace dreamweir
