#include "common/run/run_mirror.h"

#include "common/base/status.h"

namespace dreamweir {

absl::StatusOr<storage::Mirror> MirrorOf(const RunDirectory& run, const std::string& url) {
  DW_ASSIGN_OR_RETURN(storage::ObjectFolder folder, storage::ObjectFolder::Open(url));
  // A run deletes only old rows and old checkpoints. Any other file that is gone has been lost.
  const auto may_delete = [run](const std::string& name) {
    if (name.starts_with("replay/")) return true;
    if (name.starts_with("checkpoints/update-")) return !run.checkpoints().empty();
    return name.starts_with("dream/checkpoints/update-") && !run.dream().checkpoints().empty();
  };
  return storage::Mirror(run.root(), std::move(folder),
                         {{.excluded = {run.coordinator().filename()}}, may_delete});
}

storage::Selection SettingsFiles() {
  return {{"backup/", "config.yaml", "encoder.safetensors", "spaces.json", "summary.json"}};
}

storage::Selection CoordinatorsFiles() {
  storage::Selection files = SettingsFiles();
  files.prefixes.insert(
      files.prefixes.end(),
      {"env.pickle", "episodes.jsonl", "logs/coordinator.log", "metrics.jsonl", "tensorboard/"});
  return files;
}

storage::Selection RunFiles(bool with_replay) {
  return with_replay ? storage::Selection() : storage::Selection{.excluded = {"replay/"}};
}

absl::Status CopyRun(const std::string& url, const Path& directory,
                     const storage::Selection& selection) {
  DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(RunDirectory(directory), url));
  DW_RETURN_IF_ERROR(mirror.Download(selection));
  return RemoveAll(directory / storage::Mirror::kRecord);
}

std::string DescribeUploadFailure(const absl::Status& failure) {
  return absl::StrCat(absl::IsUnavailable(failure) ? "uploads are delayed: " : "uploads fail: ",
                      failure.message());
}

}  // namespace dreamweir
