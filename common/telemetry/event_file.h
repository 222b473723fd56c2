// Writes TensorBoard's event files.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <map>
#include <string>

#include "common/base/files.h"

namespace dreamweir::telemetry {

// Returns the tag of a name in metrics.jsonl, which begins with a group. It is empty for a metric
// that only repeats another.
std::string TagOf(const std::string& metric);

// Appends to a new event file in a directory. The first write creates the file.
class EventFile {
 public:
  explicit EventFile(const Path& directory);

  // `settings` has values as overrides have them. TensorBoard shows them as hyperparameters.
  absl::Status WriteSettings(const std::map<std::string, std::string>& settings);
  // `values` has the names of metrics.jsonl.
  absl::Status WriteScalars(int64_t step, const std::map<std::string, double>& values);
  // TensorBoard plays a GIF among its images.
  absl::Status WriteGif(int64_t step, const std::string& tag, const std::string& gif);

 private:
  absl::Status WriteSummary(int64_t step, const std::string& summary);

  Path path_;
  bool begun_ = false;
};

}  // namespace dreamweir::telemetry
