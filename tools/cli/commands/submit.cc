#include <absl/cleanup/cleanup.h>

#include <iostream>

#include "common/config/command_line.h"
#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/local_experiment.h"
#include "tools/cli/sweep/plan.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct SubmitOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    AddCoordinator(app, coordinator);
    app.add_option("--seeds", seeds, "Start a run for each, such as 0-4 or 1,5,9");
    app.add_option("--request-id", request_id,
                   "Any unique text; a second submit with it starts nothing more");
  }

  std::string coordinator, seeds, request_id;
};

absl::Status Submit(const SubmitOptions& options) {
  config::EnvFacts env;
  DW_ASSIGN_OR_RETURN(auto spec, config::LoadFromCommandLine(options.config, options.overrides,
                                                             CheckToSubmit(env)));
  DW_ASSIGN_OR_RETURN(const std::vector<int64_t> seeds,
                      options.seeds.empty() ? std::vector{spec.seed()} : ParseSeeds(options.seeds));
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
  const bool as_list = options.json && !options.seeds.empty();
  Json started = Json::array();
  const absl::Cleanup print = [&] {
    if (as_list) std::cout << FormatJson(started);
  };
  for (const int64_t seed : seeds) {
    spec.set_seed(seed);
    DW_ASSIGN_OR_RETURN(const SharedEncoder encoder,
                        EncoderToStart({spec, env}, options.config, {.stop = StopOnSignals()}));
    DW_ASSIGN_OR_RETURN(
        const v1::ExperimentStatus status,
        connection.Submit(
            spec, options.request_id.empty() ? "" : absl::StrCat(options.request_id, "/", seed),
            StopOnSignals(), encoder.get(),
            options.seeds.empty() ? "" : absl::StrCat("seed", seed)));
    if (!as_list) PrintStarted(status, options.json);
    started.push_back(StatusToJson(status));
  }
  return absl::OkStatus();
}

}  // namespace

const Command kSubmit = {
    .name = {"submit", "Start an experiment on a coordinator, and print its id"},
    .example = "submit configs/cartpole.yaml --seeds 0-4",
    .declare = Bind<SubmitOptions, Submit>,
    .uses_coordinator = true};

}  // namespace dreamweir::cli
