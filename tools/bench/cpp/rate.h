#pragma once

#include <absl/cleanup/cleanup.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <stop_token>
#include <vector>

#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir::bench {

// Runs on one thread until it is told to stop, and adds what it has done to `count`.
using Work =
    std::function<absl::Status(int thread, std::atomic<int64_t>& count, const std::stop_token&)>;

// Runs `work` on `threads` threads, and returns their count per second over `duration`. The
// measurement begins once the count is above 0 and `warm` returns true.
inline absl::StatusOr<double> MeasureRate(int threads, const Work& work,
                                          const std::function<bool()>& warm,
                                          absl::Duration duration, const std::stop_token& stop) {
  std::stop_source ending;
  const std::stop_callback relay(stop, [&] { ending.request_stop(); });
  std::atomic<int64_t> count = 0;
  std::vector<std::future<absl::Status>> outcomes;
  // If a thread cannot be started, the others must not be waited for without end.
  const absl::Cleanup end = [&] { ending.request_stop(); };
  outcomes.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    outcomes.push_back(std::async(std::launch::async, [&, thread] {
      absl::Status status =
          CatchExceptions([&] { return work(thread, count, ending.get_token()); });
      ending.request_stop();
      return status;
    }));
  }
  while (SleepFor(absl::Milliseconds(200), ending.get_token()) && (count == 0 || !warm())) {
  }
  const int64_t before = count;
  const absl::Time start = SteadyNow();
  SleepFor(std::max(duration, absl::Milliseconds(100)), ending.get_token());
  const double rate =
      static_cast<double>(count - before) / absl::ToDoubleSeconds(SteadyNow() - start);
  ending.request_stop();
  for (auto& outcome : outcomes) {
    if (absl::Status status = outcome.get(); !status.ok() && !absl::IsCancelled(status))
      return status;
  }
  if (stop.stop_requested()) return absl::CancelledError("interrupted");
  return rate;
}

}  // namespace dreamweir::bench
