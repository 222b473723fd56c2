#include "common/base/watchdog.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "common/base/process.h"
#include "common/base/waiting.h"

namespace dreamweir {
namespace {

constexpr int kLooks = 20;  // The thread checks this many times per `patience`.
constexpr absl::Duration kLastWords = absl::Seconds(2);

}  // namespace

Watchdog::Watchdog(absl::Duration patience, std::function<void(const std::string&)> last_words)
    : patience_(patience),
      last_words_(std::move(last_words)),
      thread_(std::bind_front(&Watchdog::Run, this)) {}

void Watchdog::Expect(std::string activity) {
  const absl::MutexLock lock(mutex_);
  activity_ = std::move(activity);
  waited_ = absl::ZeroDuration();
}

void Watchdog::Rest() { Expect(""); }

// Counts its own checks rather than clock time, so that a suspended process does not appear hung.
void Watchdog::Run(const std::stop_token& stop) {
  while (SleepFor(patience_ / kLooks, stop)) {
    const absl::MutexLock lock(mutex_);
    if (activity_.empty()) continue;
    waited_ += patience_ / kLooks;
    if (waited_ <= patience_) continue;
    std::thread(last_words_,
                absl::StrCat(activity_, " has hung for ", absl::FormatDuration(patience_)))
        .detach();
    SleepFor(kLastWords, {});
    _exit(kExitFailed);
  }
}

}  // namespace dreamweir
