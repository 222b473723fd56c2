// A table in a directory, closed and opened again.
#include <sys/resource.h>

#include <csignal>

#include "common/base/checksum.h"
#include "tests/support/replay.h"

namespace dreamweir::test {
namespace {

class JournalTest : public ::testing::Test {
 protected:
  absl::Status Open(int64_t capacity = 1 << 24, Kind kind = Kind::kPrioritized,
                    bool evicts_owner = false) {
    table_.reset();
    return table_.emplace(replay::Table::Options{capacity, {kind}})
        .KeepIn({.directory = place_, .evicts_owner = evicts_owner});
  }

  // Chunks of 4 rows.
  void Add(int64_t first, int64_t end, uint64_t stream = 1) {
    for (int64_t row = first; row < end; row += 4)
      Must(
          table().Append(AppendOf({MakeChunk({stream, 0, row}, 4, {.compressed = row % 8 == 0})})));
  }

  // Of the first chunks.
  void Spoil(const std::function<void(std::string&)>& change) {
    table_.reset();
    const Path file = place_ / "rows-000000000001.segment";
    std::string bytes = ReadFile(file).value_or("");
    change(bytes);
    Must(WriteFileAtomically(file, bytes));
  }

  int64_t BytesOnDisk() const {
    uintmax_t bytes = 0;
    for (const Path& file : ListDirectory(place_)) bytes += file_size(file);
    return static_cast<int64_t>(bytes);
  }

  replay::Table& table() { return table_.value(); }
  double Mass(int length) { return Must(SampleFrom(table(), SampleOf(50, length))).mass; }

  TemporaryDirectory directory_;
  Path place_ = directory_ / "table";
  std::optional<replay::Table> table_;
};

TEST_F(JournalTest, RowsAndPrioritiesComeBackAndTheStreamGoesOn) {
  Must(Open());
  Add(0, 8);
  Must(table().UpdatePriorities(PrioritiesOf({{{1, 0, 0}, 100}, {{1, 0, 5}, 0}})));
  Add(8, 12);
  EXPECT_THAT(replay::Table({1 << 20}).KeepIn({place_}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "in use"));
  Must(Open());
  EXPECT_EQ(table().Describe().restored_rows(), 12);
  EXPECT_EQ(Mass(1), 100 + 6 + 400);
  Add(4, 16);
  EXPECT_EQ(table().Describe().appended_rows(), 4);
  Must(Open());
  EXPECT_EQ(Mass(16), 100);
  EXPECT_EQ(table().Describe().damaged_places(), 0);
}

TEST_F(JournalTest, AQueueDoesNotGiveAgainWhatWasRead) {
  Must(Open(1 << 24, Kind::kQueue));
  Add(0, 16);
  EXPECT_THAT(Must(SampleFrom(table(), SampleOf(2, 5))).keys(),
              ElementsAre(Key{1, 0, 0}, Key{1, 0, 4}));
  Must(Open(1 << 24, Kind::kQueue));
  EXPECT_THAT(Must(SampleFrom(table(), SampleOf(9, 5))).keys(), ElementsAre(Key{1, 0, 8}));
}

TEST_F(JournalTest, SegmentsGoWithTheirRowsAndPrioritiesStayBounded) {
  constexpr int64_t kCapacity = 400'000;
  Must(Open(kCapacity));
  Add(0, 40'000);
  for (int i = 0; i < 30'000; ++i)
    Must(table().UpdatePriorities(PrioritiesOf({{{1, 0, 39'999}, 1}})));
  const int64_t rows = table().Describe().rows();
  Must(Open(kCapacity));
  EXPECT_LT(BytesOnDisk(), kCapacity);
  EXPECT_EQ(table().Describe().rows(), rows);
  EXPECT_EQ(Mass(static_cast<int>(rows)), 1);
}

TEST_F(JournalTest, ATailTornAtAnyByteCostsOnlyItsChunkAndIsCountedOnce) {
  Must(Open());
  Add(0, 8);
  const int64_t whole = BytesOnDisk();
  Add(8, 12);
  std::string original;
  Spoil([&](std::string& bytes) { original = bytes; });
  for (int64_t size = whole + 1; size < std::ssize(original); ++size) {
    Spoil([&](std::string& bytes) { bytes = original.substr(0, size); });
    Must(Open());
    ASSERT_EQ(table().Describe().rows(), 8);
    ASSERT_EQ(table().Describe().damaged_bytes(), size - whole);
  }
  Add(8, 16);
  Must(Open());
  EXPECT_EQ(table().Describe().damaged_places(), 0);
  EXPECT_EQ(Mass(16), 1);
}

TEST_F(JournalTest, AnyFlippedByteIsNoticedAndCostsAtMostItsChunk) {
  Must(Open());
  Add(0, 8);
  Must(Open());
  Add(8, 16);
  std::string original;
  Spoil([&](std::string& bytes) { original = bytes; });
  for (size_t at = 0; at < original.size(); ++at) {
    Spoil([&](std::string& bytes) { (bytes = original)[at] ^= 0x10; });
    Must(Open());
    ASSERT_EQ(table().Describe().damaged_places(), 1) << at;
    ASSERT_GE(table().Describe().rows(), at < 12 ? 16 : 12) << at;
    ASSERT_GE(Mass(8), 1) << at;
  }
}

TEST_F(JournalTest, ALaterVersionIsRefusedAndLeftAlone) {
  Must(Open());
  Add(0, 8);
  Spoil([](std::string& bytes) {
    bytes[4] = 2;
    const uint32_t check = Checksum(bytes.substr(0, 8));
    bytes.replace(8, 4, reinterpret_cast<const char*>(&check), 4);
  });
  const int64_t bytes = BytesOnDisk();
  EXPECT_THAT(Open(), FailsWith(absl::StatusCode::kFailedPrecondition, "format version 2"));
  EXPECT_EQ(BytesOnDisk(), bytes);
}

TEST_F(JournalTest, SegmentsOfVersionOneOpen) {
  std::filesystem::copy(SourceDirectory() / "tests/data/replay_v1", place_);
  Must(Open());
  EXPECT_EQ(Mass(1), 100 + 6 + 400);
  EXPECT_EQ(Mass(12), 100);
  EXPECT_EQ(table().Describe().damaged_places(), 0);
}

TEST_F(JournalTest, AChunkThatCannotBeWrittenIsNotAcknowledged) {
  Must(Open());
  Add(0, 4);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{static_cast<rlim_t>(BytesOnDisk() + 50), before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto refused = table().Append(AppendOf({MakeChunk({1, 0, 4}, 4)}));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_THAT(refused.status().ToString(), HasSubstr("cannot write " + place_.string()));
  Add(4, 8);
  Must(Open());
  EXPECT_EQ(Mass(8), 1);
  EXPECT_EQ(table().Describe().damaged_places(), 0);
}

TEST_F(JournalTest, AFrozenOwnerLosesItsFilesAndCannotSpoilThem) {
  replay::Table frozen({1 << 16, {Kind::kPrioritized}});
  Must(frozen.KeepIn({place_}));
  Must(frozen.Append(AppendOf({MakeChunk({1, 0, 0}, 8)})));
  Must(Open(1 << 24, Kind::kPrioritized, /*evicts_owner=*/true));
  EXPECT_EQ(table().Describe().restored_rows(), 8);
  absl::Status appended;
  for (int64_t row = 8; appended.ok() && row < 2000; row += 8)
    appended = frozen.Append(AppendOf({MakeChunk({1, 0, row}, 8)})).status();
  EXPECT_FALSE(appended.ok());  // When it comes to begin a file.
  Add(0, 8, 2);
  Must(Open());
  EXPECT_GE(Mass(8), 2);
  EXPECT_EQ(table().Describe().damaged_places(), 0);
}

}  // namespace
}  // namespace dreamweir::test
