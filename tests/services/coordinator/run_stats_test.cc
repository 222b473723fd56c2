#include "services/coordinator/experiments/run_stats.h"

#include <google/protobuf/text_format.h>

#include "common/run/episode_info.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

class RunStatsTest : public ::testing::Test {
 protected:
  RunStatsTest() { Must(run_.Create()); }

  void Add(const std::string& text) {
    v1::Report report;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &report));
    stats_.Add(report);
  }

  ~RunStatsTest() override { AwaitWrites(); }
  void AwaitWrites() {
    while (!writes_.idle()) SleepFor(absl::Milliseconds(1), {});
  }

  TemporaryDirectory directory_;
  RunDirectory run_{directory_.path()};
  v1::ExperimentStatus status_;
  WriteQueue writes_{"metrics"};
  coordinator::RunStats stats_{TinySpec({"stop={env_steps: 1000, updates: 100, eval_return: 5}"}),
                               run_, status_, writes_};
};

TEST_F(RunStatsTest, TheReturnThatMetTheGoalStays) {
  Add("evaluations { mean_return: 4 }");
  EXPECT_FALSE(stats_.goal_met());
  Add("evaluations { mean_return: 6 } evaluations { mean_return: 1 }");
  EXPECT_TRUE(stats_.goal_met());
  EXPECT_EQ(status_.eval_return(), 6);
}

TEST_F(RunStatsTest, TheSuccessRateIsOfTheNewestEpisodes) {
  Add("episodes { info { key: 'is_success' value: 1 } } episodes {}");
  EXPECT_EQ(status_.train_info().success_rate(), 0.5);
  for (int i = 0; i < kInfoWindow; ++i) Add("episodes {}");
  ASSERT_TRUE(status_.train_info().has_success_rate());
  EXPECT_EQ(status_.train_info().success_rate(), 0);
}

TEST_F(RunStatsTest, AnEnvironmentThatInventsNamesCannotFloodTheMetrics) {
  std::set<std::string> seen;
  for (int i = 0; i < 1000; ++i) {
    Add(absl::StrCat("episodes { info { key: 'level", i, "' value: 1 } }"));
    for (const auto& [name, mean] : status_.train_info().means()) seen.insert(name);
  }
  EXPECT_GE(seen.size(), kMostInfoNames);
  EXPECT_LE(seen.size(), 2 * kMostInfoNames);
}

TEST_F(RunStatsTest, EachTrainingEpisodeCountsInOneLine) {
  Add("episodes { total_reward: 1 length: 2 } episodes { total_reward: 4 length: 4 }");
  Add("progress { env_steps: 10000 }");
  Add("episodes { total_reward: 7 length: 1 } progress { env_steps: 10001 }");
  Add("episodes { total_reward: 9 length: 1 }");
  stats_.Finish();
  AwaitWrites();
  EXPECT_EQ(Must(ReadFile(run_.episodes())),
            R"({"env_steps":10000,"start":0,"episodes":2,"mean_return":2.5,"mean_length":3.0}
{"env_steps":10001,"start":0,"episodes":2,"mean_return":8.0,"mean_length":1.0}
)");
}

TEST_F(RunStatsTest, ProgressAndTimeLeftFollowTheNearestLimit) {
  Add("progress { env_steps: 100 updates: 0 }");
  Add("progress { env_steps: 200 updates: 40 }");
  stats_.Advance(SteadyNow() + absl::Seconds(1000));
  EXPECT_DOUBLE_EQ(status_.progress(), 0.4);
  EXPECT_NEAR(status_.env_steps_per_second(), 0.1, 0.01);
  EXPECT_NEAR(status_.seconds_left(), 1500, 100);
}

TEST_F(RunStatsTest, TheSameWeightsAreScoredOnceUnlessTheyMeetTheGoal) {
  Add("evaluations { updates: 7 mean_return: 1 } evaluations { updates: 7 mean_return: 2 }");
  AwaitWrites();
  EXPECT_EQ(status_.eval_return(), 1);
  EXPECT_EQ(std::ranges::count(Must(ReadFile(run_.metrics())), '\n'), 1);
  Add("evaluations { updates: 7 mean_return: 6 }");
  EXPECT_EQ(status_.eval_return(), 6);
}

}  // namespace
}  // namespace dreamweir::test
