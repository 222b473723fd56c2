#include "common/rl/transitions.h"

#include "common/data/space.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {
namespace {

// A lead row and one of burn-in; an episode cut by a time limit at row 4; one that terminates at 7.
TEST(TransitionsTest, ATimeLimitBootstrapsFromTheLastObservationAndATerminationDoesNot) {
  const Tensors rows = {
      {column::kReward, Column({9, 9, 9, 1, 2, 0, 4, 8, 0, 16})},
      {column::kIsFirst, Column({0, 0, 0, 0, 0, 1, 0, 0, 1, 0}, torch::kUInt8)},
      {column::kIsLast, Column({0, 0, 0, 0, 1, 0, 0, 1, 0, 0}, torch::kUInt8)},
      {column::kIsTerminal, Column({0, 0, 0, 0, 0, 0, 0, 1, 0, 0}, torch::kUInt8)},
      {"action/a", Column({10, 11, 12, 13, 14, 15, 16, 17, 18, 19})}};
  const rl::SequenceLayout layout{.burn_in = 1, .length = 5, .n = 3};
  ASSERT_EQ(layout.rows(), 10);
  const rl::Transitions got = rl::ToTransitions(rows, layout, 0.5);
  EXPECT_TRUE(got.valid.equal(Column({1, 1, 0, 1, 1}, torch::kBool)));
  EXPECT_TRUE(got.reward.equal(Column({1, 2, 0, 4, 8})));
  EXPECT_TRUE(got.targets.returns.equal(Column({2, 2, 0, 8, 8})));
  EXPECT_TRUE((got.targets.discounts * got.valid).equal(Column({0.25, 0.5, 0, 0, 0})));
  EXPECT_TRUE(got.targets.bootstrap_rows.equal(Column({2, 2, 2, 5, 5}, torch::kInt64)));
  EXPECT_TRUE(
      got.previous_actions.at("action/a").equal(Column({10, 11, 12, 13, 0, 15, 16, 0, 18})));
}

}  // namespace
}  // namespace dreamweir::test
