// One shard of replay.
#include "common/clients/shards.h"
#include "common/clients/worker.h"
#include "services/replay/shard.h"

namespace dreamweir::replay {
namespace {

// This shard's part of replay.capacity, which is its part of the streams.
int64_t Capacity(const v1::ExperimentSpec& spec, int index) {
  const int64_t streams = int64_t{spec.actors().count()} * spec.actors().envs();
  const int64_t shards = spec.replay().shards();
  return spec.replay().capacity() / streams * ((streams - index + shards - 1) / shards);
}

void Show(const std::string& name, const Table::Usage& usage, int64_t capacity,
          telemetry::Metrics& metrics) {
  const auto gauge = [&](const char* metric, const char* help, int64_t value) {
    metrics.Gauge(metric, help, {{"table", name}}).Set(static_cast<double>(value));
  };
  const auto counter = [&](const char* metric, const char* help, int64_t value) {
    prometheus::Counter& total = metrics.Counter(metric, help, {{"table", name}});
    total.Increment(static_cast<double>(value) - total.Value());
  };
  gauge("replay_capacity_bytes", "The shard's budget.", capacity);
  gauge("replay_used_bytes", "Memory that rows take.", usage.bytes);
  gauge("replay_rows", "Rows held.", usage.rows);
  counter("replay_appended_rows_total", "Rows stored.", usage.appended_rows);
  counter("replay_sampled_rows_total", "Rows sent to learners.", usage.sampled_rows);
}

absl::Status Run(clients::Worker& worker) {
  const int64_t capacity = Capacity(worker.spec(), worker.index());
  Tables tables;
  tables.try_emplace(clients::kRealTable, capacity, worker.Seed("draws"));
  Shard shard(tables);
  DW_ASSIGN_OR_RETURN(const rpc::Server server, worker.Serve({&shard}));
  do {
    for (const auto& [name, table] : tables) Show(name, table.usage(), capacity, worker.metrics());
  } while (SleepFor(absl::Seconds(1), worker.exit()));
  return absl::OkStatus();
}

}  // namespace
}  // namespace dreamweir::replay

int main(int argc, char** argv) {
  return dreamweir::clients::Worker::Main(argc, argv, dreamweir::v1::ROLE_REPLAY,
                                          dreamweir::replay::Run);
}
