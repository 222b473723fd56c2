#include "common/config/stored/saved_model.h"

#include <absl/strings/str_replace.h>
#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/config/stored/stored_settings.h"
#include "common/data/space_proto.h"
#include "common/run/checkpoints.h"
#include "common/run/run_mirror.h"
#include "common/run/summary.h"

namespace dreamweir::config {
namespace {

// A checkpoint lies `depth` levels below its run.
absl::StatusOr<Weights> WithSettings(absl::StatusOr<Weights> weights, const Path& path, int depth) {
  if (!weights.ok() || !weights->settings.empty()) return weights;
  Path root = absolute(path);
  for (int level = 0; level < depth && !is_directory(path); ++level) root = root.parent_path();
  const RunDirectory run(root);
  if (!run.CheckHoldsRun().ok())
    return InvalidArgument(path.string(), " is no export, and lies in no run's checkpoints");
  DW_ASSIGN_OR_RETURN(weights->settings, ReadStoredSettings(run, Purpose::kReading));
  if (const auto spaces = ReadStoredSpaces(run); spaces.ok()) {
    weights->spaces = SpacesToJson(*spaces);
  } else {
    spdlog::warn("{}", spaces.status().message());
  }
  if (HoldsEncoder(run)) {
    DW_ASSIGN_OR_RETURN(const SharedEncoder encoder, ReadStoredEncoder(run));
    weights->arrays[kEncoderGraph] = GraphAsArray(encoder->graph);
  }
  return weights;
}

// Returns nothing if it is missing or damaged, since the checkpoints can stand in.
std::optional<Weights> ReadSideModel(const Path& file) {
  absl::StatusOr<Weights> weights = ReadWeights(file);
  if (weights.ok()) return *std::move(weights);
  if (Exists(file)) spdlog::warn("passing over a damaged model: {}", weights.status().message());
  return std::nullopt;
}

absl::StatusOr<Weights> ReadDownloaded(const std::string& url,
                                       absl::StatusOr<Weights> (*read)(const Path&)) {
  const TemporaryDirectory directory;
  DW_ASSIGN_OR_RETURN(const Path copy, DownloadModel(url, directory.path()));
  absl::StatusOr<Weights> weights = read(copy);
  if (weights.ok()) return weights;
  return absl::Status(weights.status().code(),
                      absl::StrReplaceAll(weights.status().message(), {{copy.string(), url}}));
}

}  // namespace

absl::StatusOr<Path> DownloadModel(const std::string& url, const Path& directory) {
  storage::Selection files = SettingsFiles();
  const size_t folder = std::min(url.rfind("/dream/checkpoints/"), url.rfind("/checkpoints/"));
  if (folder == std::string::npos || !url.ends_with(".safetensors")) {
    files.prefixes.insert(files.prefixes.end(), {"checkpoints/", "dream/checkpoints/"});
    files.excluded = {"checkpoints/best."};
    return storage::DownloadAny(url, directory, files);
  }
  DW_RETURN_IF_ERROR(storage::CheckExists(url));
  const std::string& name = files.prefixes.emplace_back(url.substr(folder + 1));
  DW_RETURN_IF_ERROR(CopyRun(url.substr(0, folder), directory, files));
  return directory / name;
}

absl::StatusOr<Weights> ReadSavedWeights(const Path& path) {
  if (storage::IsUrl(path.string())) return ReadDownloaded(path, ReadSavedWeights);
  if (Exists(path) && !is_directory(path)) {
    absl::StatusOr<Weights> weights = ReadWeights(path);
    return absl::IsDataLoss(weights.status()) ? InvalidArgument(weights.status().message())
                                              : std::move(weights);
  }
  const RunDirectory run(path);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus summary, ReadSummary(run));
  if (summary.stop_reason() == "eval_return") {
    if (std::optional<Weights> goal = ReadSideModel(run.goal_model())) return *std::move(goal);
    spdlog::warn("taking the newest weights, which may not be those that met stop.eval_return");
  }
  DW_ASSIGN_OR_RETURN(std::optional<Weights> newest, ReadNewestCheckpoint(run));
  if (std::optional<Weights> evaluated = ReadSideModel(run.evaluated_model());
      evaluated && (!newest || evaluated->updates > newest->updates))
    return *std::move(evaluated);
  if (newest) return *std::move(newest);
  return absl::NotFoundError(absl::StrCat("the run in ", path.string(),
                                          run.dream().checkpoints().empty()
                                              ? " has saved no weights yet"
                                              : " has saved a dream, but no agent"));
}

absl::StatusOr<Weights> ReadSavedModel(const Path& path) {
  if (storage::IsUrl(path.string())) return ReadDownloaded(path, ReadSavedModel);
  return WithSettings(ReadSavedWeights(path), path, 2);
}

absl::StatusOr<Weights> ReadSavedDream(const Path& path) {
  if (storage::IsUrl(path.string())) return ReadDownloaded(path, ReadSavedDream);
  if (Exists(path) && !is_directory(path)) return ReadSavedWeights(path);
  const RunDirectory run(path);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  DW_ASSIGN_OR_RETURN(std::optional<Weights> newest, ReadNewestCheckpoint(run.dream()));
  if (newest) return *std::move(newest);
  return absl::NotFoundError(absl::StrCat("the run in ", path.string(), " has saved no dream"));
}

absl::StatusOr<Weights> ReadSavedDreamModel(const Path& path) {
  if (storage::IsUrl(path.string())) return ReadDownloaded(path, ReadSavedDreamModel);
  return WithSettings(ReadSavedDream(path), path, 3);
}

}  // namespace dreamweir::config
