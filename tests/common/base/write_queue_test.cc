#include "common/base/write_queue.h"

#include <future>

#include "common/base/waiting.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

TEST(WriteQueueTest, ABlockedWriteIsReportedAndHoldsUpOnlyTheLaterOnes) {
  WriteQueue queue("the notes");
  std::promise<void> release;
  std::string order;
  queue.Post([&] {
    release.get_future().wait();
    order += "a";
    return absl::DataLossError("the first failure");
  });
  queue.Post([&] {
    order += "b";
    return absl::DataLossError("another");
  });
  while (queue.CheckMoving(absl::Milliseconds(20)).ok()) SleepFor(absl::Milliseconds(5), {});
  EXPECT_THAT(queue.CheckMoving(absl::Milliseconds(20)).message(), HasSubstr("the notes"));
  EXPECT_FALSE(queue.idle());
  release.set_value();
  while (!queue.idle()) SleepFor(absl::Milliseconds(5), {});
  EXPECT_EQ(order, "ab");
  EXPECT_EQ(queue.TakeFailure().message(), "the first failure");
  EXPECT_TRUE(queue.TakeFailure().ok());
}

}  // namespace
}  // namespace dreamweir::test
