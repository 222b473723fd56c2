#include "common/config/experiment.h"
#include "common/replay/client/shards.h"
#include "common/replay/storage/chunk_index.h"
#include "common/replay/storage/stored_episodes.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/dataset_writer.h"

namespace dreamweir::cli {
namespace {

struct DatasetExportOptions : DatasetOptions {
  void Declare(CLI::App& app) {
    app.add_option("RUN_DIR", source, "The run's directory")->required();
    DeclareDataset(app);
  }
};

absl::Status ExportDataset(const DatasetExportOptions& options) {
  const RunDirectory run(options.source);
  DW_RETURN_IF_ERROR(run.CheckHoldsRun());
  if (!Exists(run.replay(0, replay::kRealTable))) {
    return absl::NotFoundError(
        options.source +
        " has no stored rows: replay.durable was false, as it is by default for agents that learn "
        "from a queue, or it was fetched without --replay. dreamweir evaluate --record plays new "
        "episodes");
  }
  const auto spec = config::LoadExperiment(run.config());  // The rows are worth having without it.
  const bool life_loss = spec.ok() && spec->env().life_loss();
  return WriteDataset(options, [&](EpisodeSink take) {
    return replay::ReadStoredEpisodes(
        replay::ShardDirectories(run, replay::kRealTable), options.partial, [&](Arrays columns) {
          return take({.columns = std::move(columns), .life_loss = life_loss});
        });
  });
}

}  // namespace

const Command kDatasetExport = {
    .name = {"dataset export", "Write the episodes in a run's replay as .npz files"},
    .example = "dataset export runs/first data/first",
    .declare = Bind<DatasetExportOptions, ExportDataset>};

}  // namespace dreamweir::cli
