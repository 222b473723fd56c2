// Runs one replay shard, either as a worker of an experiment or as a standalone server.
#include <algorithm>

#include "common/base/memory.h"
#include "common/replay/storage/resharding.h"
#include "common/worker/worker.h"
#include "services/replay/shard.h"
#include "services/replay/standalone.h"

namespace dreamweir::replay {
namespace {

// Returns the fraction of all streams that shard `index` gets. Streams are assigned round-robin.
double ShareOf(const v1::ExperimentSpec& spec, int index) {
  const int64_t shards = spec.replay().shards();
  const int64_t streams = std::max(shards, int64_t{spec.actors().count()} * spec.actors().envs());
  const int64_t own = (streams - index + shards - 1) / shards;
  return static_cast<double>(own) / static_cast<double>(streams);
}

absl::Status Restore(Worker& worker, const std::string& name, Table& table) {
  DW_RETURN_IF_ERROR(
      Annotate(worker.CheckSeesRun(), "unless " + worker.loop().Key("replay.durable is false")));
  const RunDirectory run = worker.run();
  const v1::ReplaySpec& spec = worker.spec().replay();
  std::vector<int64_t> capacities(spec.shards());
  for (int i = 0; i < spec.shards(); ++i)
    capacities[i] = OptionsFor(spec, ShareOf(worker.spec(), i), 0).capacity;
  int64_t damaged = 0;
  DW_RETURN_IF_ERROR(worker.WaitFor("its stored rows", [&] {
    if (!worker.has_own_directory()) {
      DW_ASSIGN_OR_RETURN(damaged, Reshard(run, name, capacities, worker.timeout(), worker.exit()));
    }
    return table.KeepIn({.directory = run.replay(worker.index(), name),
                         .patience = worker.replaces() ? absl::Seconds(2) : worker.timeout(),
                         .evicts_owner = worker.replaces()},
                        worker.exit());
  }));
  damaged += table.Describe().damaged_bytes();
  if (damaged > 0)
    worker.Warn(absl::StrCat("passed over ", damaged, " torn or corrupt bytes of stored rows"));
  return absl::OkStatus();
}

absl::Status Run(Worker& worker) {
  const v1::ReplaySpec& spec = worker.spec().replay();
  const Table::Options options =
      OptionsFor(spec, ShareOf(worker.spec(), worker.index()), worker.Seed("draws"));
  PreferHugePages(options.capacity);
  Shard shard;
  Table& table = shard.AddTable(worker.loop().table, options);
  if (spec.durable()) DW_RETURN_IF_ERROR(Restore(worker, worker.loop().table, table));
  DW_ASSIGN_OR_RETURN(const rpc::Server server, worker.Serve({&shard}, shard.limits()));
  shard.ShowMetrics(worker.metrics(), worker.exit());
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  ShareOneHeap();
  const bool joins = std::any_of(argv + 1, argv + argc, [](std::string_view word) {
    return word.starts_with("--experiment") || word.starts_with("--coordinator");
  });
  return joins ? Worker::Main(argc, argv, v1::ROLE_REPLAY, Run) : RunStandalone(argc, argv);
}

}  // namespace
}  // namespace dreamweir::replay

int main(int argc, char** argv) { return dreamweir::replay::Main(argc, argv); }
