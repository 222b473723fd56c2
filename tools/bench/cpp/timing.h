#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <stop_token>

namespace dreamweir::bench {

struct Timing {
  double seconds = 0;  // This is the median time of a call.
  int64_t calls = 0;
  // This is the CPU's best float32 rate on as many threads, measured between the calls.
  double matrix_product_gflops = 0;
};

// Calls `work` for `duration`, and at least three times.
absl::StatusOr<Timing> Time(absl::FunctionRef<void()> work, absl::Duration duration,
                            const std::stop_token& stop);

}  // namespace dreamweir::bench
