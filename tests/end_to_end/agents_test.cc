// The agents beside DreamerV3, in the real programs.
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <httplib.h>

#include <set>

#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

struct Lesson {
  const char* config;
  double goal;  // Well short of the example's own.
  const char* setting = "seed=0";
};

std::string Example(const std::string& name) {
  return SourceDirectory() / "configs" / (name + ".yaml");
}

void ExpectMetricsAreDocumented(const Path& file) {
  const std::string page = Must(ReadFile(SourceDirectory() / "docs/metrics.md"));
  const std::string text = Must(ReadFile(file));
  std::set<std::string> names;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const Json values = Json::parse(line);
    for (const auto& item : values.items()) names.insert(item.key());
  }
  EXPECT_THAT(names, Contains("gradient_norm"));
  for (std::string name : names) {
    if (name.starts_with("loss/reconstruction/")) name = "loss/reconstruction/KEY";
    if (name.starts_with("open_loop_error/")) name = "open_loop_error/KEY/INDEX";
    EXPECT_TRUE(absl::StrContains(page, "| `" + name + "` |")) << name;
  }
}

class LearningTest : public RunTest, public ::testing::WithParamInterface<Lesson> {};
INSTANTIATE_TEST_SUITE_P(
    , LearningTest,
    ::testing::Values(Lesson{"cartpole_r2d2", 100}, Lesson{"cartpole_impala", 150},
                      Lesson{"cartpole_a2c", 150}, Lesson{"cartpole_option_critic", 150},
                      Lesson{"pendulum_ppo", -700},
                      Lesson{"pendulum_sac", -700, "agent.sac.network.width=32"},
                      Lesson{"cartpole_dreamer_v2", 60}, Lesson{"pendulum_dreamer_v1", -800},
                      Lesson{"recall_ppo", 0.9, "env.kwargs.delay=5"},
                      Lesson{"deep_sea_dual_policy", 0.9, "env.kwargs.size=10"}),
    [](const auto& info) { return std::string(info.param.config); });

TEST_P(LearningTest, TwoRanksLearnAndTheRunResumes) {
  const auto& [config, goal, setting] = GetParam();
  const Result trained = Dreamweir(Train(
      {setting, "learners.count=2", "replay.shards=2", absl::StrCat("stop.eval_return=", goal)},
      Example(config)));
  ASSERT_EQ(trained.code, 0) << trained.err;
  EXPECT_EQ(Summary().at("stop_reason"), "eval_return");
  EXPECT_EQ(Dreamweir({"evaluate", run_.root(), "--json"}).code, 0);
  ExpectMetricsAreDocumented(run_.metrics());

  const int64_t updates = Summary().at("updates").get<int64_t>() + 5;
  const Result resumed =
      Dreamweir(Train({"stop={eval_return: null, env_steps: null}", "learners.count=1",
                       absl::StrCat("stop.updates=", updates)},
                      run_.config()));
  ASSERT_EQ(resumed.code, 0) << resumed.err;
  EXPECT_EQ(Summary().at("updates"), updates);
}

using AgentsTest = RunTest;

TEST_F(AgentsTest, ImagesTrainWithAllOptions) {
  const Result result = Dreamweir(Train(
      {"env.id=Catch-v0", "stop.updates=5",
       "agent.impala={network: {frame_stack: 4, memory: gru}, pixel_control: {enabled: true}}",
       "agent.impala.acting={uniform: true, record_features: true}"},
      Example("cartpole_impala")));
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(Must(ReadFile(run_.metrics())), HasSubstr("loss/pixel_control"));
}

TEST_F(AgentsTest, RowsBeyondTheWeightLagAreCountedAndTrainingGoesOn) {
  Client client(Train({"agent.impala.max_weight_lag=0", "stop={eval_return: null, env_steps: null}",
                       "learners.count=2", "actors.count=2"},
                      Example("cartpole_impala")));
  const std::string address = WorkerOf(AwaitUpdates(20), "learner").at("metrics_address");
  const auto page = httplib::Client("http://" + address).Get("/metrics");
  ASSERT_TRUE(page);
  EXPECT_THAT(page->body,
              ::testing::ContainsRegex("dreamweir_learner_stale_rows_total[{][^}]*[}] [1-9]"));
}

}  // namespace
}  // namespace dreamweir::test
