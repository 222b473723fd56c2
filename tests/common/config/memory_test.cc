#include "common/config/resources/memory.h"

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

MemoryLimit LimitWith(const std::map<std::string, std::string>& files) {
  const TemporaryDirectory root;
  for (const auto& [name, text] : files) {
    Must(MakeDirectories((root / name).parent_path()));
    Must(WriteFileAtomically(root / name, text));
  }
  return FindMemoryLimit(root.path());
}

TEST(MemoryTest, TheLimitIsTheLeastOfTheMachinesAndTheControlGroups) {
  EXPECT_EQ(LimitWith({}).owner, "this machine");
  EXPECT_EQ(
      LimitWith({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}).owner,
      "this machine");
  EXPECT_EQ(LimitWith({{"proc/self/cgroup", "0::/pod/box\n"},
                       {"sys/fs/cgroup/pod/box/memory.max", "9000\n"},
                       {"sys/fs/cgroup/pod/memory.max", "7000\n"}})
                .bytes,
            7000);
  EXPECT_EQ(LimitWith({{"proc/self/cgroup", "5:cpu:/docker/a\n4:memory:/docker/a\n"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"}})
                .bytes,
            5000);
}

TEST(MemoryTest, ABudgetMustFitWithItsOverhead) {
  const v1::ReplaySpec spec = TinySpec({"replay.capacity=2GiB"}).replay();
  Must(config::CheckReplayFits(spec, {int64_t{3} << 30, "this container"}));
  EXPECT_THAT(config::CheckReplayFits(spec, {int64_t{2} << 30, "this container"}),
              IsRefused("up to 2.4GiB of memory, but this container has only 2.0GiB"));
}

}  // namespace
}  // namespace dreamweir::test
