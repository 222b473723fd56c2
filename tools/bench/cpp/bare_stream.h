#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <stop_token>

namespace dreamweir::bench {

// Returns the total bytes per second of loopback gRPC streams that only carry 1 MiB messages.
absl::StatusOr<double> MeasureBareStreams(int streams, absl::Duration duration,
                                          const std::stop_token& stop);

}  // namespace dreamweir::bench
