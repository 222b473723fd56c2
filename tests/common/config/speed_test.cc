#include "common/config/resources/speed.h"

#include "common/config/experiment.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using ::testing::HasSubstr;

v1::ExperimentSpec DreamerWith(std::vector<std::string> overrides) {
  overrides.insert(overrides.begin(), {"env.id=Catch-v0", "agent=dreamer_v3"});
  return Must(config::ResolveExperiment({}, overrides));
}

TEST(SpeedTest, TheSlowestRoleIsNamed) {
  const auto limit = [](const std::vector<std::string>& overrides, int64_t side = 64) {
    Spaces spaces;
    spaces.observations["image"] = {DType::kUint8, {side, side, 3}};
    return config::DescribeBottleneck(DreamerWith(overrides), spaces);
  };
  EXPECT_THAT(limit({"learners.device=cpu"}), HasSubstr("The learners would limit"));
  EXPECT_THAT(limit({"learners.device=cuda", "actors.envs=1"}),
              HasSubstr("The actors would limit"));
  EXPECT_THAT(limit({"learners={device: cuda, count: 8, batch_size: 128}", "replay.shards=1",
                     "actors={device: cuda, envs: 512}"}),
              HasSubstr("Replay (replay.shards) would limit"));
  EXPECT_THAT(limit({"replay.ratio=unlimited"}), HasSubstr("nothing paces them"));
}

TEST(SpeedTest, ABatchThatIsTooSmallForItsRanksIsPointedOut) {
  EXPECT_THAT(config::DescribeSmallBatch(DreamerWith({"learners.count=8"})).value_or(""),
              AllOf(HasSubstr("only 2 sequences"), HasSubstr("batch_size of 128")));
  for (const char* learners : {"learners.count=1", "learners={count: 8, batch_size: 128}",
                               "learners={count: 8, device: cpu}"})
    EXPECT_EQ(config::DescribeSmallBatch(DreamerWith({learners})), std::nullopt) << learners;
}

TEST(SpeedTest, ShardsFollowTheRanks) {
  const auto shards = [](const std::vector<std::string>& overrides) {
    return DreamerWith(overrides).replay().shards();
  };
  EXPECT_EQ(shards({"learners.count=2"}), 1);
  EXPECT_EQ(shards({"learners.count=8"}), 4);
  EXPECT_EQ(shards({"learners.count=8", "actors={count: 1, envs: 3}"}), 3);
  EXPECT_EQ(shards({"learners.count=8", "replay.shards=1"}), 1);
  EXPECT_EQ(shards({"learners.count=8", "settings_version=1"}), 1);
  EXPECT_EQ(shards({"learners.count=8", "agent=ppo"}), 4);
  EXPECT_EQ(shards({"learners.count=8", "agent=ppo", "replay.capacity=8MiB"}), 1);
}

TEST(SpeedTest, AFewActorsOfALargeModelTakeAGpu) {
  const auto device = [](const std::string& size, const std::string& setting) {
    return DreamerWith({"agent.dreamer_v3.size=" + size, setting}).actors().device();
  };
  EXPECT_EQ(device("50m", "actors.envs=256"), "auto");
  EXPECT_EQ(device("25m", "actors.envs=256"), "cpu");
  for (const char* setting :
       {"actors.count=16", "learners.device=cpu", "actors.device=cpu", "settings_version=1"})
    EXPECT_EQ(device("200m", setting), "cpu") << setting;
}

}  // namespace
}  // namespace dreamweir::test
