#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>

#include "common/run/run_directory.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// Follows the logs of those workers of a run whose names start with a prefix.
class LogReader {
 public:
  explicit LogReader(std::string prefix) : prefix_(std::move(prefix)) {}

  // Returns some whole lines of one worker's log that it has not returned before, if there are any.
  absl::StatusOr<std::optional<v1::ReadLogsResponse>> Read(const RunDirectory& run);

  // Returns NotFound if no log has matched the prefix so far.
  absl::Status CheckMatched() const;

 private:
  std::string prefix_;
  std::map<std::string, int64_t> offsets_;
};

}  // namespace dreamweir::coordinator
