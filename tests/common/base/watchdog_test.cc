#include "common/base/watchdog.h"

#include <iostream>

#include "common/base/waiting.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

void Hang() { SleepFor(absl::InfiniteDuration(), {}); }

void HangWhileWatched() {
  Watchdog watchdog(absl::Milliseconds(50), [](const std::string& cause) {
    std::cerr << cause;
    Hang();
  });
  watchdog.Expect("an abort");
  Hang();
}

TEST(WatchdogTest, EndsAProcessThatHangsEvenInItsLastWords) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(HangWhileWatched(), ::testing::ExitedWithCode(1), "an abort has hung for 50ms");
}

TEST(WatchdogTest, LeavesAThreadAtRestAlone) {
  std::atomic<bool> barked = false;
  Watchdog watchdog(absl::Milliseconds(500), [&](const std::string& /*cause*/) { barked = true; });
  watchdog.Expect("work");
  watchdog.Rest();
  SleepFor(absl::Seconds(1), {});
  EXPECT_FALSE(barked);
}

}  // namespace
}  // namespace dreamweir::test
