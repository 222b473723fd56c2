#include "common/config/resources/memory.h"

#include "common/base/cgroup.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using Files = std::map<std::string, std::string>;

auto ReadIn(const Files& files, auto read) {
  const TemporaryDirectory root;
  for (const auto& [name, text] : files) {
    Must(MakeDirectories((root / name).parent_path()));
    Must(WriteFileAtomically(root / name, text));
  }
  return read(root.path());
}

MemoryLimit LimitWith(const Files& files) { return ReadIn(files, FindMemoryLimit); }
std::optional<double> QuotaWith(const Files& files) { return ReadIn(files, CgroupCpuQuota); }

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

TEST(CgroupTest, TheCpuQuotaIsTheLeastOfTheControlGroups) {
  EXPECT_EQ(QuotaWith({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            std::nullopt);
  EXPECT_EQ(QuotaWith({{"proc/self/cgroup", "0::/pod/box\n"},
                       {"sys/fs/cgroup/pod/box/cpu.max", "400000 100000\n"},
                       {"sys/fs/cgroup/pod/cpu.max", "150000 100000\n"}}),
            1.5);
  EXPECT_EQ(QuotaWith({{"proc/self/cgroup", "6:cpuset:/\n5:cpu,cpuacct:/a\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                       {"sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "100000\n"},
                       {"sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "50000\n"}}),
            2);
}

TEST(MemoryTest, ABudgetMustFitWithItsOverhead) {
  const v1::ReplaySpec spec = TinySpec({"replay.capacity=2GiB"}).replay();
  Must(config::CheckReplayFits(spec, {int64_t{3} << 30, "this container"}));
  EXPECT_THAT(config::CheckReplayFits(spec, {int64_t{2} << 30, "this container"}),
              IsRefused("up to 2.4GiB of memory, but this container has only 2.0GiB"));
}

}  // namespace
}  // namespace dreamweir::test
