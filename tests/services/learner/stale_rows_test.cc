#include "services/learner/batches/stale_rows.h"

#include "common/data/space.h"
#include "services/learner/batches/loss_mask.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

// One sequence: a lead row, three that are trained on, and one more.
Array Versions(const std::vector<int64_t>& versions) {
  Array array({DType::kInt64, {1, 5}});
  std::ranges::copy(versions, array.values<int64_t>().begin());
  return array;
}

TEST(StaleRowsTest, RowsBeyondTheLagAreMarkedAndCountedAndAWhollyStaleBatchIsNoUpdate) {
  prometheus::Counter counter;
  learner::StaleRows stale(/*max_lag=*/2, /*lead=*/1, /*updates=*/10, counter);
  const auto marks = [&](const std::vector<int64_t>& versions) {
    return ValuesOf<uint8_t>(stale.Mark(Versions(versions)).value_or(Numbers({})));
  };
  EXPECT_THAT(marks({0, 7, 8, 10, 0}), ElementsAre(0, 1, 0, 0, 0));
  EXPECT_FALSE(stale.Mark(Versions({11, 8, 8, 14, 11})).has_value());
  EXPECT_THAT(marks({8, 8, 9, 9, 9}), ElementsAre(0, 1, 0, 0, 0));
  EXPECT_EQ(counter.Value(), 5);
}

Array Flags(const std::vector<uint8_t>& flags) {
  Array array({DType::kUint8, {1, 5}});
  std::ranges::copy(flags, array.values<uint8_t>().begin());
  return array;
}

TEST(StaleRowsTest, TheShareLeavesOutAnEpisodesLastRow) {
  prometheus::Counter counter;
  const learner::StaleRows stale(/*max_lag=*/2, /*lead=*/1, /*updates=*/10, counter);
  EXPECT_DOUBLE_EQ(stale.ShareOf(Flags({0, 1, 1, 0, 0}), Flags({0, 0, 1, 0, 0})), 1.0 / 3);
}

TEST(LossMaskTest, LeavesOutContextRowsAndStaleRows) {
  const Arrays dreamed = {{column::kIsContext, Flags({1, 1, 0, 0, 0})}};
  const Array is_stale = Flags({0, 1, 0, 1, 0});
  const auto mask = [](const Arrays& columns, const std::optional<Array>& stale) {
    return ValuesOf<uint8_t>(learner::MakeLossMask(columns, stale).value());
  };
  EXPECT_THAT(mask(dreamed, is_stale), ElementsAre(0, 0, 1, 0, 1));
  EXPECT_THAT(mask(dreamed, std::nullopt), ElementsAre(0, 0, 1, 1, 1));
  EXPECT_THAT(mask({}, is_stale), ElementsAre(1, 0, 1, 0, 1));
  EXPECT_FALSE(learner::MakeLossMask({}, std::nullopt).has_value());
}

}  // namespace
}  // namespace dreamweir::test
