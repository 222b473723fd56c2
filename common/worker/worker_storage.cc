#include "common/worker/worker_storage.h"

#include "common/base/status.h"
#include "common/config/stored/saved_model.h"
#include "common/run/summary.h"

namespace dreamweir {
namespace {

bool Leads(const v1::WorkerId& worker) {
  return worker.role() == v1::ROLE_LEARNER && worker.index() == 0;
}

storage::Selection FilesOf(const v1::WorkerId& worker, const config::LoopPlan& loop) {
  const RunDirectory run{Path()};
  std::vector<std::string> prefixes = {run.log(WorkerNameOf(worker))};
  if (Leads(worker)) {
    prefixes.push_back(CheckpointDirectoryOf(loop, run).root() / "checkpoints/update-");
    prefixes.push_back(run.encoder());
  }
  if (worker.role() == v1::ROLE_EVALUATOR)
    prefixes.insert(prefixes.end(), {run.best_model(), run.best_score()});
  if (worker.role() == v1::ROLE_REPLAY && loop.spec.replay().durable())
    prefixes.push_back(run.replay(worker.index(), loop.table));
  return {prefixes};
}

}  // namespace

absl::StatusOr<storage::Mirror> TakeOverFiles(const v1::WorkerId& worker,
                                              const config::LoopPlan& loop, const RunDirectory& own,
                                              const std::string& url) {
  DW_RETURN_IF_ERROR(own.Create());
  DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(own, url));
  // The first download needs the earlier claim, and the second gets a predecessor's last upload.
  DW_RETURN_IF_ERROR(mirror.Download(FilesOf(worker, loop)));
  DW_RETURN_IF_ERROR(mirror.Claim(WorkerNameOf(worker)));
  DW_RETURN_IF_ERROR(mirror.Download(FilesOf(worker, loop)));
  return mirror;
}

absl::Status DownloadInputs(const v1::WorkerId& worker, const RunDirectory& run,
                            config::LoopPlan& loop, std::optional<TemporaryDirectory>& copies) {
  const auto download = [&](const char* key, std::string& location, auto get) -> absl::Status {
    if (!copies) copies.emplace();
    DW_ASSIGN_OR_RETURN(location, Annotate(get(location, *copies / key), key));
    return absl::OkStatus();
  };
  const auto whole = [](const std::string& url, const Path& directory) {
    return storage::DownloadAny(url, directory);
  };
  v1::ExperimentSpec& spec = loop.spec;
  if (Leads(worker) && storage::IsUrl(spec.init_from()) &&
      CheckpointDirectoryOf(loop, run).checkpoints().empty())
    DW_RETURN_IF_ERROR(download("init_from", *spec.mutable_init_from(), config::DownloadModel));
  if (Leads(worker) && storage::IsUrl(spec.replay().preload()))
    DW_RETURN_IF_ERROR(
        download("replay.preload", *spec.mutable_replay()->mutable_preload(), whole));
  if (worker.role() == v1::ROLE_ACTOR && worker.dream() && storage::IsUrl(spec.dream().spawn()))
    DW_RETURN_IF_ERROR(download("dream.spawn", *spec.mutable_dream()->mutable_spawn(), whole));
  return absl::OkStatus();
}

}  // namespace dreamweir
