#include "services/learner/stop_conditions.h"

#include <cmath>

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

TEST(StopConditionsTest, ALimitIsNamedByItsKey) {
  config::LoopPlan loop{.step_limit = 100, .update_limit = 10};
  EXPECT_EQ(learner::ReachedLimit(loop, {.updates = 9, .steps = 100}, false), "");
  EXPECT_EQ(learner::ReachedLimit(loop, {.updates = 10}, false), "updates");
  EXPECT_EQ(learner::ReachedLimit(loop, {.steps = 100}, true), "env_steps");
  loop.step_source = config::StepSource::kDream;
  EXPECT_EQ(learner::ReachedLimit(loop, {.steps = 100}, true), "dream_steps");
  EXPECT_EQ(learner::ReachedLimit(loop, {.steps = 60}, true), "env_steps");
}

TEST(StopConditionsTest, TheNearestLimitDecidesHowMuchIsSpent) {
  const config::LoopPlan loop{.step_limit = 100, .update_limit = 10};
  EXPECT_EQ(learner::BudgetSpent(loop, {.updates = 5, .steps = 25}), 0.5);
  EXPECT_EQ(learner::BudgetSpent(loop, {.updates = 5, .steps = 400}), 1);
  EXPECT_EQ(learner::BudgetSpent({}, {.updates = 5, .steps = 400}), 0);
}

TEST(StopConditionsTest, ADreamSpendsWhatTheRealStepsEarn) {
  config::LoopPlan loop{
      .follows_real_loop = config::DreamPacing{
          .ratio = 10, .unearned_steps = 30, .final_phase = 130, .env_step_limit = 100}};
  EXPECT_EQ(learner::BudgetSpent(loop, {.steps = 500, .env_steps = 75}), 0.25);
  loop.follows_real_loop->ratio = INFINITY;
  EXPECT_EQ(learner::BudgetSpent(loop, {.steps = 500, .env_steps = 75}), 0.75);
}

}  // namespace
}  // namespace dreamweir::test
