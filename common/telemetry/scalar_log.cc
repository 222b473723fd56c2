#include "common/telemetry/scalar_log.h"

#include <nlohmann/json.hpp>

#include "common/base/status.h"

namespace dreamweir::telemetry {

ScalarLog::ScalarLog(const RunDirectory& run, int start, bool offline)
    : start_(start), offline_(offline), run_(run), events_(run.tensorboard()) {}

absl::Status EndTornLine(const Path& path) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path, missing);
  if (missing || size == 0) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(const std::string last, ReadFile(path, static_cast<int64_t>(size) - 1));
  return last == "\n" ? absl::OkStatus() : AppendToFile(path, "\n");
}

absl::Status ScalarLog::Write(const Scalars& scalars) {
  DW_RETURN_IF_ERROR(EndTornLine(run_.metrics()));  // By a crash, or by a full disk.
  nlohmann::ordered_json line = {{"env_steps", scalars.env_steps},
                                 {"updates", scalars.updates},
                                 {"wall_seconds", scalars.wall_seconds},
                                 {"start", start_}};
  for (const auto& [name, number] : scalars.values) line[name] = number;
  DW_RETURN_IF_ERROR(AppendToFile(run_.metrics(), line.dump() + "\n"));
  return events_.WriteScalars(offline_ ? scalars.updates : scalars.env_steps, scalars.values);
}

absl::Status ScalarLog::Write(const v1::NewVideo& video) {
  constexpr int64_t kLargest = 16 << 20;
  const Path file = run_.videos() / Path(video.file()).filename();
  // A link could lead out of the run. A worker with storage of its own has its files elsewhere.
  if (is_symlink(run_.videos()) || !is_regular_file(symlink_status(file))) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(const std::string gif, ReadFile(file, 0, kLargest + 1));
  if (std::ssize(gif) > kLargest) return absl::OkStatus();
  return events_.WriteGif(offline_ ? video.updates() : video.env_steps(), "video/" + video.kind(),
                          gif);
}

}  // namespace dreamweir::telemetry
