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

  // Some of the whole lines that it has not returned before, all from one worker.
  absl::StatusOr<std::optional<v1::ReadLogsResponse>> Read(const RunDirectory& run);

  // NotFound if no log has matched so far.
  absl::Status CheckMatched() const;

 private:
  std::string prefix_;
  std::map<std::string, int64_t> offsets_;
};

}  // namespace dreamweir::coordinator
