#include "services/coordinator/api/run_files.h"

#include <fstream>

#include "common/base/status.h"
#include "common/run/run_mirror.h"

namespace dreamweir::coordinator {
namespace {

constexpr int64_t kPieceBytes = 1 << 20;

absl::Status SendName(const std::string& name, PieceSink send) {
  v1::FetchResponse piece;
  piece.set_path(name);
  return send(piece) ? absl::OkStatus() : absl::CancelledError("the caller has gone");
}

struct Sender {
  absl::Status SendAll(const Path& directory) const {
    for (const Path& path : ListDirectory(directory)) {
      const std::string name = path.lexically_relative(run.root());
      // A link could lead out of the run.
      if (is_symlink(path) || path.filename().string().starts_with('.') ||
          path == run.coordinator() || path.extension() == ".partial" ||
          (name == "replay" && !request.with_replay())) {
        continue;
      }
      const std::string wanted = request.list().empty() ? request.only() : request.list() + "/";
      if (is_directory(path)) {
        if (wanted.empty() || wanted.starts_with(name + "/")) DW_RETURN_IF_ERROR(SendAll(path));
      } else if (!request.list().empty()) {
        if (name.starts_with(wanted)) DW_RETURN_IF_ERROR(SendName(name, send));
      } else if (wanted.empty() || wanted == name) {
        DW_RETURN_IF_ERROR(Send(path, name));
      }
    }
    return absl::OkStatus();
  }

  // Sends the file as it was when it was opened, even if it is replaced or grows meanwhile.
  absl::Status Send(const Path& path, const std::string& name) const {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    if (!file) return Exists(path) ? LastError("read", path) : absl::OkStatus();
    const int64_t size = file.tellg();
    const int64_t offset = request.only().empty() ? 0 : request.offset();
    const int64_t first = std::clamp<int64_t>(offset < 0 ? size + offset : offset, 0, size);
    int64_t left = size - first;
    file.seekg(first);
    v1::FetchResponse piece;
    piece.set_path(name);
    do {
      std::string& data = *piece.mutable_data();
      data.resize(std::min(left, kPieceBytes));
      if (!file.read(data.data(), std::ssize(data))) return LastError("read", path);
      if (!send(piece)) return absl::CancelledError("the caller has gone");
      left -= std::ssize(data);
    } while (left > 0);
    return absl::OkStatus();
  }

  const RunDirectory& run;
  const v1::FetchRequest& request;
  PieceSink send;
};

}  // namespace

absl::Status SendFiles(const RunDirectory& run, const v1::FetchRequest& request, PieceSink send) {
  return Sender{run, request, send}.SendAll(run.root());
}

absl::Status SendObjects(const std::string& url, const v1::FetchRequest& request, PieceSink send) {
  if (!request.list().empty()) {
    DW_ASSIGN_OR_RETURN(const auto folder, storage::ObjectFolder::Open(url));
    DW_ASSIGN_OR_RETURN(const auto objects, folder.List(request.list() + "/"));
    for (const auto& [name, version] : objects) DW_RETURN_IF_ERROR(SendName(name, send));
    return absl::OkStatus();
  }
  const TemporaryDirectory downloads;
  storage::Selection files = RunFiles(request.with_replay());
  files.prefixes = {request.only()};
  DW_RETURN_IF_ERROR(CopyRun(url, downloads.path(), files));
  return SendFiles(RunDirectory(downloads.path()), request, send);
}

}  // namespace dreamweir::coordinator
