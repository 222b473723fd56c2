#include <absl/strings/str_format.h>

#include <iostream>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/summary.h"
#include "tools/bench/cpp/replay_speed.h"
#include "tools/bench/cpp/spec.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {
namespace {

struct BenchReplayOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    AddThreads(app, threads,
               "Writers, and then readers; by default actors.count and learners.count");
    AddSeconds(app, seconds, "How long to measure each, once the shards are full");
    app.add_option("--frames", frames, "A file of raw images to send, instead of random bytes");
  }

  std::optional<int> threads;
  double seconds = 3;
  std::string frames;
};

absl::Status BenchReplay(const BenchReplayOptions& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject,
                      bench::LoadSubject(options.config, options.overrides,
                                         {"env.id=Catch-v0", "env.kwargs.size=64",
                                          "agent.dreamer_v3.size=1m", "replay.capacity=1GiB"}));
  const auto& [spec, spaces] = subject;
  const bench::ReplayLoad load{.writers = options.threads.value_or(spec.actors().count()),
                               .readers = options.threads.value_or(spec.learners().count()),
                               .frames = options.frames,
                               .duration = absl::Seconds(options.seconds)};
  DW_ASSIGN_OR_RETURN(const bench::ReplaySpeed speed,
                      bench::MeasureReplay(spec, spaces, load, StopOnSignals()));
  if (options.json) {
    std::cout << FormatJson({{"inserted_steps_per_second", speed.inserted_steps_per_second},
                             {"sampled_steps_per_second", speed.sampled_steps_per_second},
                             {"bare_stream_bytes_per_second", speed.bare_stream_bytes_per_second},
                             {"raw_bytes_per_step", speed.raw_bytes_per_step},
                             {"stored_bytes_per_step", speed.stored_bytes_per_step},
                             {"rows", speed.rows},
                             {"peak_resident_bytes", speed.peak_resident_bytes},
                             {"shards", spec.replay().shards()},
                             {"writers", load.writers},
                             {"readers", load.readers},
                             {"durable", spec.replay().durable()}});
    return absl::OkStatus();
  }
  const auto line = [&](const char* what, double steps) {
    return absl::StrFormat("%s %s steps per second, %.0f MB/s before compression\n", what,
                           WithCommas(static_cast<int64_t>(steps)),
                           steps * static_cast<double>(speed.raw_bytes_per_step) / 1e6);
  };
  std::cout << line("inserted", speed.inserted_steps_per_second)
            << line("sampled ", speed.sampled_steps_per_second)
            << absl::StrFormat(
                   "bare gRPC streams: %.0f MB/s\n%s rows of %d bytes, stored in %.0f each\n"
                   "shards: %d, %s; writers: %d; readers: %d\n",
                   speed.bare_stream_bytes_per_second / 1e6, WithCommas(speed.rows),
                   speed.raw_bytes_per_step, speed.stored_bytes_per_step, spec.replay().shards(),
                   spec.replay().durable() ? "writing to disk" : "in memory", load.writers,
                   load.readers);
  return absl::OkStatus();
}

}  // namespace

const Command kBenchReplay = {
    .name = {"bench replay",
             "Time writing to and sampling from shards; by default with 64x64 images"},
    .example = "bench replay replay.shards=2 replay.selector=prioritized --threads 2",
    .declare = Bind<BenchReplayOptions, BenchReplay>};

}  // namespace dreamweir::cli
