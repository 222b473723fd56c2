#include "common/base/waiting.h"

#include <chrono>

namespace dreamweir {

absl::Time SteadyNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  absl::Mutex mutex;
  const LockWhen lock(mutex, [] { return false; }, stop, duration);
  return !stop.stop_requested();
}

}  // namespace dreamweir
