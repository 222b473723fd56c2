#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <iostream>
#include <set>

#include "common/config/command_line.h"
#include "common/config/schema/parts.h"
#include "common/envs/builtin/registry.h"
#include "common/envs/make_env.h"
#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/local_experiment.h"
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

absl::StatusOr<std::vector<int64_t>> ParseSeeds(const std::string& text) {
  constexpr int64_t kMost = 256;
  std::set<int64_t> seeds;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    const std::vector<std::string_view> ends = absl::StrSplit(part, absl::MaxSplits('-', 1));
    int64_t first = 0;
    int64_t last = 0;
    if (!absl::SimpleAtoi(ends[0], &first) || !absl::SimpleAtoi(ends.back(), &last) ||
        last < first || last - first >= kMost - std::ssize(seeds)) {
      return InvalidArgument("--seeds must be up to ", kMost, " seeds, such as 0-4 or 1,5,9, not ",
                             text);
    }
    for (int64_t i = 0; i <= last - first; ++i) seeds.insert(first + i);
  }
  return std::vector(seeds.begin(), seeds.end());
}

absl::Status Submit(const SubmitOptions& options) {
  config::EnvFacts env;
  const auto check = [&](const v1::ExperimentSpec& spec) {
    // An encoder is exported here, where its code is, and for that its observations must be known.
    if (!config::EncoderOf(spec).empty()) return envs::CheckWithEnv(env)(spec);
    // Any other environment is the coordinator's to check, with its own interpreter.
    return envs::IsBuiltIn(spec.env()) ? envs::CheckWithBuiltInEnv(spec) : absl::OkStatus();
  };
  DW_ASSIGN_OR_RETURN(auto spec,
                      config::LoadFromCommandLine(options.config, options.overrides, check));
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
            StopOnSignals(), encoder.get()));
    if (!as_list) PrintStarted(status, options.json);
    started.push_back(StatusToJson(status));
    started.back()["seed"] = seed;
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
