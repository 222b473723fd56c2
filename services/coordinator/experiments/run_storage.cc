#include "services/coordinator/experiments/run_storage.h"

#include "common/base/status.h"
#include "common/config/experiment.h"
#include "common/config/loop_plan.h"
#include "common/run/run_mirror.h"

namespace dreamweir::coordinator {

std::string RunStorage::UrlOf(const std::string& id) const {
  return url_.empty() || layout_ == Layout::kOneRun ? url_ : absl::StrCat(url_, "/", id);
}

absl::Status RunStorage::DownloadSummaries(const Path& runs) const {
  if (url_.empty() || layout_ == Layout::kOneRun) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(const auto folder, storage::ObjectFolder::Open(url_));
  DW_ASSIGN_OR_RETURN(const std::vector<std::string> ids, folder.ListFolders());
  for (const std::string& id : ids) {
    if (id.empty() || id.starts_with('.') || Exists(runs / id)) continue;
    DW_RETURN_IF_ERROR(storage::Mirror(runs / id, folder / id).Download({{"summary.json"}}));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> RunStorage::Holds(const std::string& id) const {
  if (url_.empty()) return false;
  absl::Status found = storage::CheckExists(UrlOf(id));
  if (found.ok() || absl::IsNotFound(found)) return found.ok();
  return found;
}

absl::Status RunStorage::Download(const std::string& id, const RunDirectory& run) const {
  if (url_.empty()) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(run, UrlOf(id)));
  return mirror.Download(is_separate() ? CoordinatorsFiles() : RunFiles(/*with_replay=*/true));
}

absl::Status RunStorage::CheckShards(const RunDirectory& run,
                                     const v1::ExperimentSpec& spec) const {
  if (!is_separate()) return absl::OkStatus();
  const absl::StatusOr<v1::ExperimentSpec> before = config::LoadExperiment(run.config());
  if (!before.ok()) return absl::OkStatus();
  for (const config::LoopPlan& old : config::LoopsOf(*before)) {
    for (const config::LoopPlan& loop : config::LoopsOf(spec)) {
      const v1::ReplaySpec& replay = loop.spec.replay();
      if (loop.table != old.table || !replay.durable() || !old.spec.replay().durable() ||
          replay.shards() == old.spec.replay().shards())
        continue;
      return InvalidArgument(loop.Key("replay.shards"), " must stay ", old.spec.replay().shards(),
                             ", since each shard downloads only its own rows");
    }
  }
  return absl::OkStatus();
}

absl::Status RunStorage::Claim(const std::string& id, const RunDirectory& run) const {
  if (url_.empty()) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(run, UrlOf(id)));
  DW_RETURN_IF_ERROR(mirror.Claim("coordinator"));
  // The experiment's own uploads come later, so a long backlog does not hold up its start.
  return is_separate() ? mirror.Upload(/*all=*/true) : absl::OkStatus();
}

absl::Status RunStorage::Remove(const std::string& id) const {
  if (url_.empty()) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(const auto folder, storage::ObjectFolder::Open(UrlOf(id)));
  DW_ASSIGN_OR_RETURN(const auto objects, folder.List());
  for (const auto& [name, version] : objects) DW_RETURN_IF_ERROR(folder.Remove(name));
  return absl::OkStatus();
}

}  // namespace dreamweir::coordinator
