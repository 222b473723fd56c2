#include "services/coordinator/api/log_reader.h"

#include "common/base/status.h"

namespace dreamweir::coordinator {
namespace {

constexpr int64_t kLargestPiece = int64_t{256} * 1024;

}  // namespace

absl::StatusOr<std::optional<v1::ReadLogsResponse>> LogReader::Read(const RunDirectory& run) {
  for (const Path& path : ListDirectory(run.logs())) {
    const std::string worker = path.stem().string();
    if (path.extension() != ".log" || !worker.starts_with(prefix_)) continue;
    if (is_symlink(path) || is_symlink(run.logs())) continue;  // A link could lead out of the run.
    DW_ASSIGN_OR_RETURN(std::string text, ReadFile(path, offsets_[worker], kLargestPiece));
    const size_t whole = text.rfind('\n') + 1;
    if (whole > 0 || std::ssize(text) < kLargestPiece) text.resize(whole);
    if (text.empty()) continue;
    offsets_[worker] += std::ssize(text);
    v1::ReadLogsResponse news;
    news.set_worker(worker);
    news.set_text(std::move(text));
    return news;
  }
  return std::nullopt;
}

absl::Status LogReader::CheckMatched() const {
  if (!offsets_.empty()) return absl::OkStatus();
  return absl::NotFoundError("no worker with a log has a name that starts with \"" + prefix_ +
                             "\"");
}

}  // namespace dreamweir::coordinator
