#include <absl/strings/str_format.h>

#include <iostream>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/summary.h"
#include "tools/bench/cpp/launch_count.h"
#include "tools/bench/cpp/spec.h"
#include "tools/cli/shared_options.h"
#include "tools/model/commands/commands.h"

namespace dreamweir::cli {
namespace {

struct BenchLaunchesOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    app.add_flag("--operators", by_operator, "List each operator of each phase");
  }

  bool by_operator = false;
};

absl::Status BenchLaunches(const BenchLaunchesOptions& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject,
                      bench::LoadSubject(options.config, options.overrides,
                                         {"env.id=CartPole-v1", "agent.dreamer_v3.size=1m"}));
  DW_ASSIGN_OR_RETURN(bench::LaunchCount count,
                      bench::CountLaunches(subject.spec, subject.spaces, options.by_operator));
  bench::PhaseCost all{"all"};
  Json phases = Json::object();
  for (const auto& [name, launches, bytes] : count.phases) {
    phases[name] = {{"launches", launches}, {"bytes_moved", bytes}};
    all.launches += launches;
    all.bytes += bytes;
  }
  if (options.json) {
    std::cout << FormatJson({{"launches", all.launches},
                             {"bytes_moved", all.bytes},
                             {"parameters", count.parameters},
                             {"path", count.path},
                             {"publishing",
                              {{"launches", count.publishing.launches},
                               {"bytes_moved", count.publishing.bytes},
                               {"seconds", count.publishing_seconds}}},
                             {"phases", phases}});
    return absl::OkStatus();
  }
  count.phases.push_back(all);
  const int width = options.by_operator ? 60 : 28;
  std::cout << absl::StrFormat("One update of %s parameters; %s\n%-*s %9s %10s\n",
                               WithCommas(count.parameters), count.path, width, "phase", "launches",
                               "GB moved");
  for (const auto& [name, launches, bytes] : count.phases)
    std::cout << absl::StrFormat("%-*s %9s %10.3f\n", width, name, WithCommas(launches),
                                 bytes / 1e9);
  std::cout << absl::StrFormat(
      "Publishing the policy takes %d more launches, which move %.3f GB.\n",
      count.publishing.launches, count.publishing.bytes / 1e9);
  return absl::OkStatus();
}

}  // namespace

const Command kBenchLaunches = {
    .name = kBenchLaunchesName,
    .example = "bench launches configs/bench/dreamer_12m_image.yaml agent.dreamer_v3.size=200m",
    .declare = Bind<BenchLaunchesOptions, BenchLaunches>};

}  // namespace dreamweir::cli
