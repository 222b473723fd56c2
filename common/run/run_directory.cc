#include "common/run/run_directory.h"

#include <absl/strings/str_format.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/storage/object_folder.h"

namespace dreamweir {

absl::Status RunDirectory::Create() const {
  for (const char* name : {"backup", "checkpoints", "logs", "replay", "tensorboard", "videos"}) {
    DW_RETURN_IF_ERROR(MakeDirectories(root_ / name));
  }
  return absl::OkStatus();
}

absl::Status RunDirectory::CheckHoldsRun() const {
  if (Exists(summary()) || Exists(backup().summary()) || !checkpoints().empty())
    return absl::OkStatus();
  if (storage::IsUrl(root_.string()))
    return InvalidArgument(root_.string(), " is in object storage; dreamweir fetch copies it here");
  return absl::NotFoundError(
      absl::StrCat(root_.string(), Exists(root_) ? " is no run directory: it has no summary.json"
                                                 : " does not exist"));
}

Path RunDirectory::checkpoint(int64_t updates) const {
  return root_ / "checkpoints" / absl::StrFormat("update-%012d.safetensors", updates);
}

std::vector<Path> RunDirectory::checkpoints() const {
  std::vector<Path> paths = ListDirectory(root_ / "checkpoints");
  std::erase_if(paths, [](const Path& path) {
    return !path.filename().string().starts_with("update-") || path.extension() != ".safetensors";
  });
  std::ranges::reverse(paths);
  return paths;
}

}  // namespace dreamweir
