#include <absl/strings/str_split.h>

#include "tests/support/basics.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/shared_options.h"
#include "tools/cli/sweep/plan.h"

namespace dreamweir::test {
namespace {

class CommandTest : public ::testing::Test {
 protected:
  auto Parse(std::string_view line) const {
    return cli::ParseCommandLine(commands_, absl::StrSplit(absl::StrCat("dreamweir ", line), ' '));
  }
  absl::Status Execute(std::string_view line) const {
    return std::get<cli::Invocation>(Parse(line)).action();
  }
  // Returns what it printed in refusing the line.
  std::string Refusal(std::string_view line) const {
    ::testing::internal::CaptureStderr();
    const auto parsed = Parse(line);
    std::string printed = ::testing::internal::GetCapturedStderr();
    EXPECT_EQ(std::get<ExitCode>(parsed), kExitBadInput) << line;
    return printed;
  }

  std::vector<cli::Command> commands_ = cli::ClientCommands();
};

TEST_F(CommandTest, EachCommandsExampleIsThatCommand) {
  for (const cli::Command& command : commands_) {
    const auto parsed = Parse(command.declare == nullptr ? command.name.words : command.example);
    EXPECT_EQ(std::get<cli::Invocation>(parsed).command, &command) << command.name.words;
  }
}

TEST_F(CommandTest, AMistakeIsNamed) {
  EXPECT_THAT(Refusal("evalute runs/first"), HasSubstr("evaluate"));
  EXPECT_THAT(Refusal("list --follow"), HasSubstr("--follow"));
  EXPECT_THAT(Refusal("bench"), HasSubstr("subcommand"));
  EXPECT_THAT(Refusal("scale cartpole-1"), HasSubstr("COUNT"));
}

TEST_F(CommandTest, ACommandRefusesBadValuesBeforeItCallsAnybody) {
  EXPECT_THAT(Execute("scale cartpole-1 learners=2"), IsRefused("not learners=2"));
  EXPECT_THAT(Execute("submit env.id=CartPole-v1 agent=ppo --seeds 4-1"), IsRefused("not 4-1"));
  EXPECT_THAT(Execute("resume runs/first"), IsRefused("resume takes an id"));
  EXPECT_THAT(Execute("list --coordinator nowhere"), IsRefused("--coordinator"));
}

TEST(SweepTest, AGridsValuesSplitOnlyOutsideBracketsAndQuotes) {
  EXPECT_THAT(cli::SplitValues(R"(1, [2, 3],{a: "],"},(4,5),"x\",y",it's,'a'',b')"),
              ::testing::ElementsAre("1", "[2, 3]", R"({a: "],"})", "(4,5)", R"("x\",y")", "it's",
                                     "'a'',b'"));
}

struct EchoConfigOptions : cli::ConfigOptions {
  void Declare(CLI::App& app) { DeclareConfig(app); }
};

absl::Status EchoConfig(const EchoConfigOptions& options) {
  return InvalidArgument("config [", options.config, "] and ", options.overrides.size());
}

TEST_F(CommandTest, AFirstWordIsASettingUnlessItLooksLikeAPath) {
  commands_ = {{.name = {"echo"}, .declare = cli::Bind<EchoConfigOptions, EchoConfig>}};
  EXPECT_THAT(Execute("echo seed=1 name=a"), IsRefused("config [] and 2"));
  EXPECT_THAT(Execute("echo runs/lr=0.1 name=a"), IsRefused("config [runs/lr=0.1] and 1"));
}

}  // namespace
}  // namespace dreamweir::test
