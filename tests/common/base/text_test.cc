#include "common/base/text.h"

#include <utf8_validity.h>

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

TEST(TextTest, AnAbridgedTracebackKeepsWholeLinesOfBothEnds) {
  std::string traceback = "Traceback:";
  for (int i = 0; i < 500; ++i) traceback += "\n  in some function";
  const std::string short_one = Abridge(traceback + "\nValueError: the cause", 200);
  EXPECT_LE(short_one.size(), 200);
  EXPECT_THAT(short_one, ::testing::MatchesRegex("Traceback:(\n  in some function)+ \\[...\\] "
                                                 "(\n  in some function)+\nValueError: the cause"));
}

TEST(TextTest, NoCharacterIsCutInTwo) {
  std::string text;
  for (int i = 0; i < 500; ++i) text += "\u20ac";
  for (const size_t most : {100, 101, 102, 104, 108})
    EXPECT_TRUE(utf8_range::IsStructurallyValid(Abridge(text, most))) << most;
}

}  // namespace
}  // namespace dreamweir::test
