#include <absl/strings/str_format.h>

#include <iostream>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/envs/builtin/simulation.h"
#include "common/envs/make_env.h"
#include "common/run/summary.h"
#include "tools/bench/cpp/spec.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/shared_options.h"

namespace dreamweir::cli {
namespace {

struct BenchEnvOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    AddSeconds(app, seconds, "How long to measure");
  }

  double seconds = 5;
};

Arrays RandomActions(const envs::Env& env, envs::Random& random) {
  Arrays actions;
  for (const auto& [name, space] : env.spaces().actions) {
    Array& array = actions[column::Action(name)] = Array(space.type.Times(env.size()));
    for (int64_t i = 0; i < array.type().elements(); ++i) {
      const int64_t own = i % space.type.elements();
      if (space.continuous()) {
        array.values<float>()[i] =
            static_cast<float>(random.Uniform(space.low[own], space.high[own]));
      } else {
        array.values<int64_t>()[i] = random.Below(static_cast<int>(space.choices[own]));
      }
    }
  }
  return actions;
}

absl::Status BenchEnv(const BenchEnvOptions& options) {
  DW_ASSIGN_OR_RETURN(const bench::Subject subject,
                      bench::LoadSubject(options.config, options.overrides,
                                         {"env.id=CartPole-v1", "agent.dreamer_v3.size=1m"}));
  const v1::ExperimentSpec& spec = subject.spec;
  const std::stop_token stop = StopOnSignals();
  DW_ASSIGN_OR_RETURN(const auto env,
                      envs::MakeEnv(spec.env(), {.count = spec.actors().envs(),
                                                 .stop = stop,
                                                 .processes = spec.actors().processes()}));
  DW_RETURN_IF_ERROR(env->Reset().status());
  envs::Random random(spec.seed());
  double steps = 0;
  double seconds = 0;
  for (const absl::Time start = SteadyNow(); steps == 0 || seconds < options.seconds;) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    DW_ASSIGN_OR_RETURN(const Arrays rows, env->Step(RandomActions(*env, random)));
    steps +=
        static_cast<double>(std::ranges::count(rows.at(column::kIsFirst).values<uint8_t>(), 0));
    seconds = absl::ToDoubleSeconds(SteadyNow() - start);
  }
  const double frames = static_cast<double>(env->frames()) / seconds;
  std::cout << (options.json ? FormatJson({{"steps_per_second", steps / seconds},
                                           {"frames_per_second", frames},
                                           {"envs", env->size()}})
                             : absl::StrFormat(
                                   "%.0f steps and %.0f frames per second, over %d environments\n",
                                   steps / seconds, frames, env->size()));
  return absl::OkStatus();
}

}  // namespace

const Command kBenchEnv = {
    .name = {"bench env", "Time one actor's environments, with random actions"},
    .example = "bench env atari100k actors.envs=16",
    .declare = Bind<BenchEnvOptions, BenchEnv>};

}  // namespace dreamweir::cli
