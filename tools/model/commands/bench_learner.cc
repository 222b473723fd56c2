#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/summary.h"
#include "tools/bench/cpp/learner_speed.h"
#include "tools/bench/cpp/spec.h"
#include "tools/cli/shared_options.h"
#include "tools/model/commands/commands.h"

namespace dreamweir::cli {
namespace {

struct BenchLearnerOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    AddThreads(app, threads, "By default learners.threads, else all cores");
    AddSeconds(app, seconds, "How long to measure, after at least 3 updates");
    app.add_flag("--kernels", kernels, "Also time each kernel of one update");
  }

  std::optional<int> threads;
  double seconds = 10;
  bool kernels = false;
};

absl::Status PrintLearnerSpeed(const BenchLearnerOptions& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject,
                      bench::LoadSubject(options.config, options.overrides,
                                         {"env.id=CartPole-v1", "agent.dreamer_v3.size=1m"}));
  const auto& [spec, spaces] = subject;
  const int threads = options.threads.value_or(
      spec.learners().has_threads() ? spec.learners().threads() : AvailableCores());
  DW_ASSIGN_OR_RETURN(const bench::LearnerSpeed speed,
                      bench::MeasureLearner(spec, spaces, threads, absl::Seconds(options.seconds),
                                            options.kernels, StopOnSignals()));
  if (options.json) {
    Json report = {{"seconds_per_update", speed.seconds_per_update},
                   {"parameters", speed.parameters},
                   {"updates", speed.updates},
                   {"device", speed.device},
                   {"path", speed.path},
                   {"threads", threads},
                   {"peak_resident_bytes", PeakResidentBytes(getpid())},
                   {"matrix_product_gflops", speed.matrix_product_gflops},
                   {"fused_product_gflop", speed.fused_product_gflop}};
    if (options.kernels) report["kernels"] = Json::array();
    for (const auto& [name, calls, seconds] : speed.kernels)
      report["kernels"].push_back({{"name", name}, {"calls", calls}, {"seconds", seconds}});
    std::cout << FormatJson(report);
    return absl::OkStatus();
  }
  std::cout << absl::StrFormat(
      "%.4f seconds per update (median of %d), %s parameters\n"
      "on %s; %s\nthreads: %d; the CPU's best matrix product: %.1f GFLOP/s\n",
      speed.seconds_per_update, speed.updates, WithCommas(speed.parameters), speed.device,
      speed.path, threads, speed.matrix_product_gflops);
  for (const auto& [name, calls, seconds] : speed.kernels) {
    const std::string brief = absl::StrReplaceAll(
        name, {{"void ", ""}, {"at::native::", ""}, {"(anonymous namespace)::", ""}});
    std::cout << absl::StrFormat("%9.3f ms %6d  %.200s\n", 1000 * seconds, calls, brief);
  }
  return absl::OkStatus();
}

absl::Status BenchLearner(const BenchLearnerOptions& options) {
  if (!options.kernels) return PrintLearnerSpeed(options);
  // LibTorch's profiler leaves a thread that races with the static destructors for the heap.
  const int code = ReportOutcome(CatchExceptions([&] { return PrintLearnerSpeed(options); }));
  std::fflush(nullptr);
  std::_Exit(code);
}

}  // namespace

const Command kBenchLearner = {.name = kBenchLearnerName,
                               .example = "bench learner configs/bench/dreamer_1m.yaml --threads 1",
                               .declare = Bind<BenchLearnerOptions, BenchLearner>};

}  // namespace dreamweir::cli
