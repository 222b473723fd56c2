#include "common/replay/storage/resharding.h"

#include <sys/resource.h>

#include <csignal>

#include "common/replay/storage/chunk_index.h"
#include "tests/support/replay.h"

namespace dreamweir::test {
namespace {

constexpr int64_t kCapacity = 1 << 18;

class ReshardingTest : public ::testing::Test {
 protected:
  static replay::Table::Options OptionsFor(int shards) {
    return {kCapacity / shards, {Kind::kPrioritized}};
  }

  // Fills one shard to nine tenths. Its first row has a priority of 100, and the others of 1.
  int64_t Fill(uint64_t streams) {
    replay::Table table(OptionsFor(1));
    Must(table.KeepIn({run_.replay(0, "real")}));
    for (int64_t row = 0; table.Describe().used_bytes() < kCapacity * 9 / 10; row += 4) {
      for (uint64_t stream = 0; stream < streams; ++stream)
        Must(table.Append(AppendOf({MakeChunk({stream, 0, row}, 4)})));
    }
    Must(table.UpdatePriorities(PrioritiesOf({{{0, 0, 0}, 100}})));
    return table.Describe().rows();
  }

  absl::Status Reshard(int shards) {
    return replay::Reshard(run_, "real", std::vector(shards, kCapacity / shards),
                           absl::ZeroDuration())
        .status();
  }

  // Starts so many shards, and returns the sum of the priorities of all their rows.
  double MassOn(int shards) {
    double mass = 0;
    for (int i = 0; i < shards; ++i) {
      Must(Reshard(shards));
      replay::Table table(OptionsFor(shards));
      Must(table.KeepIn({run_.replay(i, "real")}));
      mass += Must(SampleFrom(table, SampleOf(20, 1))).mass;
    }
    return mass;
  }

  TemporaryDirectory directory_;
  RunDirectory run_{directory_.path()};
};

class ReshardingStreamsTest : public ReshardingTest, public ::testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(, ReshardingStreamsTest, ::testing::Values(1, 3, 8));

TEST_P(ReshardingStreamsTest, NoRowOrPriorityIsLostAndEachStreamStaysInOrder) {
  const int64_t rows = Fill(GetParam());
  for (const int shards : {4, 12, 3, 1}) {
    EXPECT_EQ(MassOn(shards), rows + 99) << shards;
    const auto index = Must(replay::ChunkIndex::Build(replay::ShardDirectories(run_, "real")));
    std::map<replay::ChunkIndex::Writer, int64_t> next;
    for (const auto& entry : index.entries())
      ASSERT_EQ(std::exchange(next[entry.writer], entry.row + 4), entry.row);
  }
}

TEST_F(ReshardingTest, AFullDiskLeavesTheRowsAsTheyWere) {
  const int64_t rows = Fill(4);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{4000, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const absl::Status refused = Reshard(2);
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_THAT(refused.ToString(), HasSubstr("a change of replay.shards copies the stored rows"));
  EXPECT_EQ(MassOn(1), rows + 99);
}

TEST_F(ReshardingTest, ACrashWhileTheCopyIsPutInPlaceIsMadeGood) {
  const int64_t rows = Fill(4);
  Must(Reshard(3));
  const Path copy = run_.replay() / "resharded-real";
  Must(MakeDirectories(copy));
  std::filesystem::rename(run_.replay(2, "real"), copy / "2");
  EXPECT_EQ(MassOn(2), rows + 99);
}

}  // namespace
}  // namespace dreamweir::test
