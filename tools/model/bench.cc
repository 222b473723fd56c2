// The benchmarks that need LibTorch.
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <iostream>

#include "common/base/memory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/summary.h"
#include "tools/bench/cpp/dream_speed.h"
#include "tools/bench/cpp/launch_count.h"
#include "tools/bench/cpp/learner_speed.h"
#include "tools/bench/cpp/retrieval_speed.h"
#include "tools/bench/cpp/spec.h"
#include "tools/model/commands.h"

namespace dreamweir::cli {
namespace {

absl::StatusOr<bench::Subject> LoadLearner(const Options& options) {
  return bench::LoadSubject(options.config, options.overrides,
                            {"env.id=CartPole-v1", "agent.dreamer_v3.size=1m"});
}

}  // namespace

absl::Status BenchLearner(const Options& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject, LoadLearner(options));
  const auto& [spec, spaces] = subject;
  const int threads = options.threads.value_or(
      spec.learners().has_threads() ? spec.learners().threads() : AvailableCores());
  DW_ASSIGN_OR_RETURN(
      const bench::LearnerSpeed speed,
      bench::MeasureLearner(spec, spaces, threads, absl::Seconds(options.seconds.value_or(10)),
                            options.kernels, StopOnSignals()));
  if (options.json) {
    Json report = {{"seconds_per_update", speed.seconds_per_update},
                   {"parameters", speed.parameters},
                   {"updates", speed.updates},
                   {"device", speed.device},
                   {"path", speed.path},
                   {"threads", threads},
                   {"peak_resident_bytes", PeakResidentBytes(getpid())},
                   {"matrix_product_gflops", speed.matrix_product_gflops}};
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

absl::Status BenchLaunches(const Options& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject, LoadLearner(options));
  DW_ASSIGN_OR_RETURN(bench::LaunchCount count, bench::CountLaunches(subject.spec, subject.spaces));
  bench::PhaseCost all{"all"};
  Json phases = Json::object();
  for (const auto& [name, launches, bytes] : count.phases) {
    phases[name] = {{"launches", launches}, {"bytes", bytes}};
    all.launches += launches;
    all.bytes += bytes;
  }
  if (options.json) {
    std::cout << FormatJson({{"launches", all.launches},
                             {"bytes", all.bytes},
                             {"parameters", count.parameters},
                             {"path", count.path},
                             {"phases", phases}});
    return absl::OkStatus();
  }
  count.phases.push_back(all);
  std::cout << absl::StrFormat("One update of %s parameters; %s\n%-28s %9s %10s\n",
                               WithCommas(count.parameters), count.path, "phase", "launches",
                               "GB moved");
  for (const auto& [name, launches, bytes] : count.phases)
    std::cout << absl::StrFormat("%-28s %9s %10.3f\n", name, WithCommas(launches), bytes / 1e9);
  return absl::OkStatus();
}

absl::Status BenchDream(const Options& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject,
                      bench::LoadSubject(options.config, options.overrides,
                                         {"env={id: Catch-v0, kwargs: {size: 64}}",
                                          "agent.diamond={}", "dream.diffusion={}"}));
  const auto& [spec, spaces] = subject;
  const int threads = options.threads.value_or(spec.dream().actors().threads());
  DW_ASSIGN_OR_RETURN(
      const bench::DreamSpeed speed,
      bench::MeasureDream(spec, spaces, threads, absl::Seconds(options.seconds.value_or(10)),
                          StopOnSignals()));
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

absl::Status BenchRetrieval(const Options& options) {
  const int threads = options.threads.value_or(1);
  DW_ASSIGN_OR_RETURN(
      const bench::RetrievalSpeed speed,
      bench::MeasureRetrieval({options.entries, options.dimensions, options.queries}, threads,
                              absl::Seconds(options.seconds.value_or(3)), StopOnSignals()));
  if (options.json) {
    std::cout << FormatJson(
        {{"queries_per_second", {{"l2", speed.l2}, {"kl", speed.kl}}}, {"threads", threads}});
  } else {
    std::cout << absl::StrFormat(
        "queries per second: %.1f for the 10 nearest by l2, %.1f for the nearest by kl\n", speed.l2,
        speed.kl);
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::cli
