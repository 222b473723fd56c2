#include "services/coordinator/api/run_files.h"

#include <fstream>

#include "common/base/status.h"

namespace dreamweir::coordinator {
namespace {

constexpr int64_t kPieceBytes = 1 << 20;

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
      if (is_directory(path)) {
        DW_RETURN_IF_ERROR(SendAll(path));
      } else if (request.only().empty() || request.only() == name) {
        DW_RETURN_IF_ERROR(Send(path, name));
      }
    }
    return absl::OkStatus();
  }

  // Sends the file as it was when it was opened, even if it is replaced or grows meanwhile.
  absl::Status Send(const Path& path, const std::string& name) const {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    if (!file) return Exists(path) ? LastError("read", path) : absl::OkStatus();
    int64_t left = file.tellg();
    file.seekg(0);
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
  absl::FunctionRef<bool(const v1::FetchResponse&)> send;
};

}  // namespace

absl::Status SendFiles(const RunDirectory& run, const v1::FetchRequest& request,
                       absl::FunctionRef<bool(const v1::FetchResponse&)> send) {
  return Sender{run, request, send}.SendAll(run.root());
}

}  // namespace dreamweir::coordinator
