#include "services/learner/batches/stale_rows.h"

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

}  // namespace
}  // namespace dreamweir::test
