#include <absl/strings/str_format.h>

#include <iostream>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/summary.h"
#include "tools/bench/cpp/dream_speed.h"
#include "tools/bench/cpp/spec.h"
#include "tools/cli/shared_options.h"
#include "tools/model/commands/commands.h"

namespace dreamweir::cli {
namespace {

struct BenchDreamOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    AddThreads(app, threads, "By default dream.actors.threads");
    AddSeconds(app, seconds, "How long to measure, after at least 3 steps");
  }

  std::optional<int> threads;
  double seconds = 10;
};

absl::Status BenchDream(const BenchDreamOptions& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject,
                      bench::LoadSubject(options.config, options.overrides,
                                         {"env={id: Catch-v0, kwargs: {size: 64}}",
                                          "agent.diamond={}", "dream.diffusion={}"}));
  const auto& [spec, spaces] = subject;
  const int threads = options.threads.value_or(spec.dream().actors().threads());
  DW_ASSIGN_OR_RETURN(
      const bench::DreamSpeed speed,
      bench::MeasureDream(spec, spaces, threads, absl::Seconds(options.seconds), StopOnSignals()));
  if (options.json) {
    std::cout << FormatJson({{"frames_per_second", speed.frames_per_second},
                             {"parameters", speed.parameters},
                             {"batch", spec.dream().actors().envs()},
                             {"steps", speed.step.calls},
                             {"device", speed.device},
                             {"path", speed.path},
                             {"threads", threads},
                             {"matrix_product_gflops", speed.step.matrix_product_gflops}});
  } else {
    std::cout << absl::StrFormat(
        "%.2f frames per second in batches of %d (median of %d), %s parameters\n"
        "on %s; %s\nthreads: %d; the CPU's best matrix product: %.1f GFLOP/s\n",
        speed.frames_per_second, spec.dream().actors().envs(), speed.step.calls,
        WithCommas(speed.parameters), speed.device, speed.path, threads,
        speed.step.matrix_product_gflops);
  }
  return absl::OkStatus();
}

}  // namespace

const Command kBenchDream = {.name = kBenchDreamName,
                             .example = "bench dream configs/bench/diamond_atari.yaml --threads 1",
                             .declare = Bind<BenchDreamOptions, BenchDream>};

}  // namespace dreamweir::cli
