#include "common/config/checks/budget.h"
#include "common/config/command_line.h"
#include "common/config/stored/resuming.h"
#include "common/config/yaml/writer.h"
#include "common/envs/builtin/registry.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

v1::ExperimentSpec Spec(std::vector<std::string> overrides) {
  overrides.emplace_back("env.id=Catch-v0");
  return Must(config::LoadFromCommandLine("", overrides, envs::CheckWithBuiltInEnv));
}

TEST(PresetsTest, AnAgentsNameReplacesTheFilesAgentButNotItsOwnOverrides) {
  const std::string file = "{env: {id: Catch-v0}, agent: {ppo: {clip: 0.5}}}";
  EXPECT_TRUE(Must(config::ParseExperiment(file, "", {"agent=impala"})).agent().has_impala());
  const auto spec = Must(config::ParseExperiment(file, "", {"agent.ppo.epochs=3", "agent=ppo"}));
  EXPECT_EQ(spec.agent().ppo().epochs(), 3);
  EXPECT_EQ(spec.agent().ppo().clip(), 0.2);
  EXPECT_THAT(config::ParseExperiment(file, "", {"agent=pop"}), IsRefused("pop is no agent"));
}

TEST(PresetsTest, ASettingBringsThePartThatItIsFor) {
  const auto network = [](const std::string& setting) {
    return Spec({"agent.ppo.network=" + setting}).agent().ppo().network();
  };
  EXPECT_EQ(network("{}").memory(), "none");
  EXPECT_EQ(network("{memory_size: 8}").memory(), "lstm");
  EXPECT_EQ(network("{conv_depths: [4]}").image_network(), "pooled");
  EXPECT_THAT(network("{image_network: impala}").conv_depths(), ElementsAre(16, 32, 32));
}

TEST(PresetsTest, TheQuickRecipeReplaysASmallBudgetMoreOften) {
  const auto ratio = [](const std::string& setting) {
    return Spec({"agent.dreamer_v3.recipe=quick", "stop.env_steps=1e4", setting}).replay().ratio();
  };
  EXPECT_GT(ratio("seed=0"), ratio("stop.env_steps=1e6"));
  EXPECT_EQ(ratio("replay.ratio=3"), 3);
  EXPECT_EQ(
      Spec({"agent.dreamer_v3.recipe=quick", "settings_version=1"}).agent().dreamer_v3().size(),
      "1m");
}

TEST(PresetsTest, The2023RecipeHasThatYearsValues) {
  const auto spec = Spec({"agent.dreamer_v3.recipe=2023"});
  const v1::DreamerV3Spec& agent = spec.agent().dreamer_v3();
  EXPECT_EQ(agent.optimizers().actor().learning_rate(), 3e-5);
  EXPECT_EQ(agent.vector_width(), 1024);
  EXPECT_EQ(agent.layers().encoder(), 5);
  EXPECT_EQ(agent.layers().actor(), 2);
  EXPECT_FALSE(spec.replay().online());
  EXPECT_TRUE(Spec({"agent=dreamer_v3"}).replay().online());
}

TEST(BudgetTest, OneThatEndsInsideTheWarmUpIsNamed) {
  const auto warning = [](const std::vector<std::string>& overrides) {
    return config::DescribeShortBudget(Spec(overrides)).value_or("");
  };
  EXPECT_THAT(warning({"agent=dreamer_v3", "stop.env_steps=9000"}),
              HasSubstr("about 500 updates, and agent.dreamer_v3.optimizer.warmup takes 1,000"));
  EXPECT_THAT(warning({"agent=dreamer_v3", "stop.updates=999"}), HasSubstr("recipe=quick"));
  EXPECT_THAT(warning({"agent=dreamer_v3", "stop.env_steps=900"}), HasSubstr("no update"));
  EXPECT_THAT(warning({"agent=ppo", "stop.env_steps=100"}), HasSubstr("no update"));
  EXPECT_EQ(warning({"agent=dreamer_v3", "stop.env_steps=20000"}), "");
  EXPECT_EQ(warning({"agent=dreamer_v3"}), "");
  EXPECT_EQ(warning({"agent.dreamer_v3.recipe=quick", "stop.env_steps=9000"}), "");
  EXPECT_EQ(warning({"agent.dreamer_v3.recipe=2023", "stop.env_steps=9000"}), "");
}

// Each file is what `dreamweir check` of the first release made of an agent's defaults.
TEST(MigrationTest, VersionOneHasEveryDefaultOfTheFirstRelease) {
  const std::vector<Path> files = ListDirectory(SourceDirectory() / "tests/data/settings_v1");
  ASSERT_GT(files.size(), 7);
  for (const Path& file : files) {
    const std::string text = Must(ReadFile(file));
    const auto stored = Must(config::ParseStoredExperiment(text, file));
    const std::string written = text.substr(2, text.find('\n') - 2);  // Its first line, a comment.
    const auto sparse = Must(config::ParseExperiment(written, file, {"settings_version=1"}));
    EXPECT_EQ(config::ToYaml(sparse), config::ToYaml(stored)) << file;
    const auto again = Must(config::ParseStoredExperiment(config::ToYaml(stored), file));
    EXPECT_THAT(config::ChangesBetween(stored, again), IsEmpty()) << file;
    EXPECT_FALSE(stored.replay().online() || stored.dream().epsilon() > 0) << file;
    EXPECT_EQ(stored.env().resize(), "box");
  }
}

}  // namespace
}  // namespace dreamweir::test
