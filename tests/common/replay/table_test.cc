#include "common/replay/table.h"

#include <numeric>

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using ::testing::Pair;

constexpr int64_t kRoomy = 1 << 20;

// Rows whose column "number" and whose state count up from `first`.
replay::Rows CountingRows(int64_t first, int64_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return {{{"number", Numbers(numbers)}}, {{"state", Numbers(numbers)}}};
}

// How often each sequence was drawn, by its first number. Checks that each counts up.
std::map<int64_t, int> DrawStarts(replay::Table& table, int64_t length, int64_t count = 2000) {
  const replay::Sample sample = Must(table.Draw(count, length));
  std::map<int64_t, int> starts;
  for (int64_t slot = 0; slot < std::ssize(sample.keys); ++slot) {
    const auto numbers = sample.rows.columns.at("number").row<int64_t>(slot);
    for (int64_t i = 0; i < length; ++i) EXPECT_EQ(numbers[i], numbers[0] + i);
    ++starts[numbers[0]];
  }
  return starts;
}

std::vector<int64_t> Starts(replay::Table& table, int64_t length) {
  std::vector<int64_t> starts;
  for (const auto& [start, count] : DrawStarts(table, length)) starts.push_back(start);
  return starts;
}

TEST(TableTest, EverySequenceIsEquallyLikelyWhateverItsStreamOrChunk) {
  replay::Table table(kRoomy, 0);
  for (int64_t i = 0; i < 4; ++i) Must(table.Append({0, 1, i, CountingRows(3 * i, 3)}));
  Must(table.Append({1, 1, 0, CountingRows(100, 6)}));
  EXPECT_EQ(Must(table.Draw(0, 5)).mass, 8 + 2);
  const auto starts = DrawStarts(table, 5, 20'000);
  EXPECT_EQ(starts.size(), 10);
  for (const auto& [start, count] : starts) EXPECT_NEAR(count, 2000, 200) << start;
}

TEST(TableTest, WithNoWholeSequenceItDrawsNothing) {
  replay::Table table(kRoomy, 0);
  EXPECT_THAT(Starts(table, 4), IsEmpty());
  Must(table.Append({0, 1, 0, CountingRows(0, 3)}));
  EXPECT_THAT(Starts(table, 4), IsEmpty());
}

TEST(TableTest, SequencesNeverSpanTwoIncarnationsOrAGap) {
  replay::Table table(kRoomy, 0);
  Must(table.Append({0, 1, 0, CountingRows(0, 3)}));
  Must(table.Append({0, 2, 0, CountingRows(10, 3)}));
  Must(table.Append({0, 2, 2, CountingRows(20, 3)}));
  EXPECT_THAT(Starts(table, 3), ElementsAre(0, 10, 20));
}

TEST(TableTest, AResentChunkIsStoredOnce) {
  replay::Table table(kRoomy, 0);
  for (const int64_t i : {0, 0, 1, 0, 1}) Must(table.Append({0, 1, i, CountingRows(2 * i, 2)}));
  EXPECT_EQ(table.usage().rows, 4);
}

TEST(TableTest, TheOldestRowsMakeWay) {
  const int64_t capacity = 3 * CountingRows(0, 2).bytes();
  replay::Table table(capacity, 0);
  for (int64_t i = 0; i < 10; ++i) Must(table.Append({0, 1, i, CountingRows(2 * i, 2)}));
  EXPECT_EQ(table.usage().bytes, capacity);
  EXPECT_THAT(Starts(table, 4), ElementsAre(14, 15, 16));
  EXPECT_THAT(table.Draw(1, 7),
              FailsWith(absl::StatusCode::kFailedPrecondition, "replay.capacity"));
}

TEST(TableTest, StatesAreReplacedAcrossChunksAndLateUpdatesChangeNothing) {
  replay::Table table(2 * CountingRows(0, 2).bytes(), 0);
  for (const int64_t i : {0, 1}) Must(table.Append({0, 1, i, CountingRows(2 * i, 2)}));
  replay::RowKey key = Must(table.Draw(1, 4)).keys.at(0);
  const auto write = [&](const std::vector<int64_t>& states) {
    const std::string bytes(Numbers(states).bytes());
    Must(table.UpdateStates(
        {&key, 1},
        {{"state", Must(Array::FromBytes({DType::kInt64, {1, std::ssize(states)}}, bytes))}}));
  };
  const auto states = [&] {
    const replay::Rows rows = Must(table.Draw(200, 1)).rows;
    std::map<int64_t, int64_t> found;
    for (int i = 0; i < 200; ++i)
      found[rows.columns.at("number").values<int64_t>()[i]] =
          rows.states.at("state").values<int64_t>()[i];
    return found;
  };
  key.row = 1;
  write({-1, -2});
  EXPECT_THAT(states(), ElementsAre(Pair(0, 0), Pair(1, -1), Pair(2, -2), Pair(3, 3)));

  Must(table.Append({0, 1, 2, CountingRows(4, 2)}));
  write({-5, -6});
  ++key.table_incarnation;
  write({-9, -9, -9});
  EXPECT_THAT(states(), ElementsAre(Pair(2, -6), Pair(3, 3), Pair(4, 4), Pair(5, 5)));
}

TEST(TableTest, BadRequestsAreRefusedAndLeaveItWhole) {
  replay::Table table(4096, 0);
  Must(table.Append({0, 1, 0, CountingRows(0, 2)}));
  const auto append = [&](Arrays columns) {
    return table.Append({0, 1, 1, {std::move(columns), CountingRows(0, 2).states}});
  };
  EXPECT_THAT(append({}), IsRefused("columns"));
  EXPECT_THAT(append({{"other", Numbers({1, 2})}}), IsRefused("other"));
  EXPECT_THAT(append({{"number", Numbers({1})}}), IsRefused("state"));
  EXPECT_THAT(append({{"number", Array({DType::kFloat32, {2}})}}), IsRefused("number"));
  EXPECT_THAT(append({{"number", Array({DType::kInt64, {}})}}), IsRefused("number"));
  EXPECT_THAT(table.Append({0, 1, 1, CountingRows(0, 1000)}), IsRefused("replay.capacity"));
  EXPECT_THAT(table.Draw(-1, 1), IsRefused("-1"));
  EXPECT_THAT(table.Draw(1 << 30, 2), IsRefused("2 GB"));
  EXPECT_THAT(table.UpdateStates({}, {{"state", Numbers({1})}}), IsRefused("shaped"));
  EXPECT_THAT(Starts(table, 2), ElementsAre(0));
}

}  // namespace
}  // namespace dreamweir::test
