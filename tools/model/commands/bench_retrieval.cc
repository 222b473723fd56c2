#include <absl/strings/str_format.h>

#include <iostream>

#include "common/base/status.h"
#include "common/run/summary.h"
#include "tools/bench/cpp/retrieval_speed.h"
#include "tools/cli/shared_options.h"
#include "tools/model/commands/commands.h"

namespace dreamweir::cli {
namespace {

struct BenchRetrievalOptions {
  void Declare(CLI::App& app) {
    app.add_option("--entries", entries, "In the memory")
        ->check(CLI::Range(1, 10'000'000))
        ->capture_default_str();
    app.add_option("--dimensions", dimensions, "Of a latent")
        ->check(CLI::Range(1, 4096))
        ->capture_default_str();
    app.add_option("--queries", queries, "In a batch")
        ->check(CLI::Range(1, 4096))
        ->capture_default_str();
    AddThreads(app, threads, "By default 1");
    AddSeconds(app, seconds, "How long to measure each distance");
    AddJsonFlag(app, json);
  }

  int entries = 100'000;
  int dimensions = 128;
  int queries = 32;
  std::optional<int> threads;
  double seconds = 3;
  bool json = false;
};

absl::Status BenchRetrieval(const BenchRetrievalOptions& options) {
  const int threads = options.threads.value_or(1);
  DW_ASSIGN_OR_RETURN(
      const bench::RetrievalSpeed speed,
      bench::MeasureRetrieval({options.entries, options.dimensions, options.queries}, threads,
                              absl::Seconds(options.seconds), StopOnSignals()));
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

}  // namespace

const Command kBenchRetrieval = {.name = kBenchRetrievalName,
                                 .example = "bench retrieval --queries 1 --threads 1",
                                 .declare = Bind<BenchRetrievalOptions, BenchRetrieval>};

}  // namespace dreamweir::cli
