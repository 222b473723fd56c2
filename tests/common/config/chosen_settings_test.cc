#include "common/config/chosen_settings.h"

#include "common/config/command_line.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using Settings = std::map<std::string, std::string>;

Settings ChosenFor(const std::vector<std::string>& overrides) {
  return config::ChosenSettings(Must(config::LoadFromCommandLine("", overrides)));
}

TEST(ChosenSettingsTest, ADefaultIsNoChoice) {
  EXPECT_EQ(ChosenFor({"env.id=Catch-v0", "agent.ppo={clip: 0.2, epochs: 3}"}),
            (Settings{{"agent", "ppo"}, {"agent.ppo.epochs", "3"}, {"env.id", "Catch-v0"}}));
}

TEST(ChosenSettingsTest, ARecipeExplainsItsPresetsButNotAReturnToTheDefault) {
  const auto usual = config::AllSettings(
      Must(config::LoadFromCommandLine("", {"env.id=Catch-v0", "agent=dreamer_v3"})));
  const std::string length = usual.at("learners.sequence_length");
  EXPECT_EQ(ChosenFor({"env.id=Catch-v0", "agent.dreamer_v3.recipe=quick",
                       "learners.sequence_length=" + length}),
            (Settings{{"agent", "dreamer_v3"},
                      {"agent.dreamer_v3.recipe", "quick"},
                      {"env.id", "Catch-v0"},
                      {"learners.sequence_length", length}}));
}

}  // namespace
}  // namespace dreamweir::test
