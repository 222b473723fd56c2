#include "tools/bench/cpp/replay_speed.h"

#include "common/base/memory.h"
#include "common/config/resources/memory.h"
#include "common/replay/client/replay_writer.h"
#include "tools/bench/cpp/bare_stream.h"
#include "tools/bench/cpp/local_shards.h"
#include "tools/bench/cpp/replay_load.h"

namespace dreamweir::bench {
namespace {

constexpr absl::Duration kLongestFill = absl::Minutes(1);

Work Writing(const v1::ExperimentSpec& spec, const LocalShards& servers,
             const std::vector<Arrays>& steps) {
  return [&](int thread, std::atomic<int64_t>& count, const std::stop_token& stop) -> absl::Status {
    const int64_t envs = spec.actors().envs();
    replay::ReplayWriter writer(servers.Connect(), "", thread * envs);
    for (uint64_t t = MixBits(thread); !stop.stop_requested();
         count += envs * spec.actors().chunk_length()) {
      for (int i = 0; i < spec.actors().chunk_length(); ++i)
        writer.Add(steps[t++ % steps.size()], {});
      DW_RETURN_IF_ERROR(writer.Flush(stop));
    }
    return absl::OkStatus();
  };
}

}  // namespace

absl::StatusOr<ReplaySpeed> MeasureReplay(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                          const ReplayLoad& load, const std::stop_token& stop) {
  if (spec.replay().selector() == "queue")
    return InvalidArgument(
        "bench replay times writers and readers apart, which a queue does not allow");
  DW_RETURN_IF_ERROR(config::CheckReplayFits(spec.replay(), FindMemoryLimit()));
  KeepFreedMemory();  // As actors and learners do.
  DW_ASSIGN_OR_RETURN(const std::vector<Arrays> steps, MakeSteps(spec, spaces, load.frames));
  LocalShards servers;
  DW_RETURN_IF_ERROR(servers.Start(spec.replay(), stop));
  const replay::Shards shards = servers.Connect();

  const absl::Time start = SteadyNow();
  const auto full = [&] {
    const auto table = replay::DescribeTable(shards, "", stop);
    return !table.ok() || 10 * table->appended_rows() > 11 * table->rows() ||
           SteadyNow() - start > kLongestFill;
  };
  ReplaySpeed speed;
  DW_ASSIGN_OR_RETURN(
      speed.inserted_steps_per_second,
      MeasureRate(load.writers, Writing(spec, servers, steps), full, load.duration, stop));
  DW_ASSIGN_OR_RETURN(
      speed.sampled_steps_per_second,
      MeasureRate(load.readers, Reading(spec, servers), [] { return true; }, load.duration, stop));
  DW_ASSIGN_OR_RETURN(speed.bare_stream_bytes_per_second,
                      MeasureBareStreams(load.readers, load.duration, stop));

  DW_ASSIGN_OR_RETURN(const v1::DescribeResponse table, replay::DescribeTable(shards, "", stop));
  speed.rows = table.rows();
  for (const auto& [name, column] : steps[0])
    speed.raw_bytes_per_step += column.type().Row().bytes();
  speed.stored_bytes_per_step =
      static_cast<double>(table.used_bytes()) / static_cast<double>(table.rows());
  speed.peak_resident_bytes = servers.PeakResidentBytes();
  return speed;
}

}  // namespace dreamweir::bench
