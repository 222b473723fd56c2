#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

using BadInputTest = RunTest;

void ExpectRefusal(const Words& arguments, const std::string& words) {
  const Result result = Dreamweir(arguments);
  EXPECT_EQ(result.code, 2) << words;
  EXPECT_THAT(result.err, HasSubstr(words));
  EXPECT_THAT(result.out, IsEmpty());
}

TEST_F(BadInputTest, ABadExperimentIsNamedBeforeAnythingStarts) {
  for (const auto& [setting, words] :
       {std::pair{"replay.capcity=1GiB", "did you mean replay.capacity?"},
        {"actors.count=many", "actors.count"},
        {"learners.count=3", "learners.count must divide"},
        {"env.id=Pong-v9", "Pong-v9"}}) {
    ExpectRefusal(Train({setting}), words);
    ExpectRefusal({"check", TinyConfig(), setting}, words);
    ExpectRefusal({"bench", "learner", TinyConfig(), setting}, words);
  }
  ExpectRefusal(Train({}, "absent.yaml"), "absent.yaml");
  EXPECT_FALSE(Exists(run_.root()));
}

TEST_F(BadInputTest, BadUsageIsNamed) {
  ExpectRefusal({"trian"}, "did you mean train?");
  ExpectRefusal({"train"}, "CONFIG");
  ExpectRefusal({"list", "--coordinator", "7340"}, "HOST:PORT");
  ExpectRefusal({"serve", "--launcher", "slurm"}, "slurm");
  ExpectRefusal({"evaluate", directory_.path()}, "no run directory");
  ExpectRefusal({"evaluate", directory_.path(), "--episodes", "0"}, "--episodes");
  ExpectRefusal({"status", run_.root()}, "does not exist");
}

TEST_F(BadInputTest, SomeoneElsesFilesAreNotWrittenOver) {
  Must(MakeDirectories(run_.root()));
  std::filesystem::copy_file(TinyConfig(), run_.config());
  ExpectRefusal(Train({}, run_.config()), "write over");
  EXPECT_EQ(Must(ReadFile(run_.config())), Must(ReadFile(TinyConfig())));
}

TEST(HelpTest, EveryCommandShowsAnExample) {
  for (const std::string command : {"train", "check", "serve", "submit", "list", "status", "watch",
                                    "logs", "stop", "resume", "evaluate", "doctor", "bench"}) {
    const Result result = Dreamweir({command, "--help"});
    EXPECT_EQ(result.code, 0);
    EXPECT_THAT(result.out, HasSubstr("Example:\n  dreamweir " + command));
  }
}

}  // namespace
}  // namespace dreamweir::test
