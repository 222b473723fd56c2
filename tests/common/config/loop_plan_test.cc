#include "common/config/loop_plan.h"

#include <cmath>

#include "common/config/experiment.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using config::Group;
using config::LoopPlan;

std::vector<LoopPlan> DreamLoops(std::vector<std::string> overrides = {}) {
  overrides.insert(overrides.begin(),
                   {"env.id=Catch-v0", "agent=ppo", "replay.prefill=1000",
                    "dream={diffusion: {}, ratio: 10, prefill_worth: 400, pretrain_updates: 7}",
                    "stop={env_steps: 5000, dream_steps: 9000, updates: 30}"});
  return config::LoopsOf(Must(config::ResolveExperiment({}, overrides)));
}

TEST(LoopPlanTest, WithoutADreamOneLoopDoesEverything) {
  const std::vector<LoopPlan> loops = config::LoopsOf(TinySpec({"stop.env_steps=50"}));
  ASSERT_EQ(loops.size(), 1);
  const LoopPlan& loop = loops[0];
  EXPECT_EQ(loop.Key("learners.count"), "learners.count");
  EXPECT_EQ(loop.table, "real");
  EXPECT_EQ(loop.step_limit, 50);
  EXPECT_TRUE(loop.is_evaluated && loop.has_weight_subscribers);
  EXPECT_FALSE(loop.leads_dream || loop.follows_real_loop || loop.update_limit);
}

TEST(LoopPlanTest, TheRealLoopOfADreamTrainsTheModelOnTheEnvironmentsColumns) {
  const LoopPlan real = DreamLoops().at(0);
  EXPECT_EQ(real.Key("actors.count"), "actors.count");
  EXPECT_EQ(real.Key("learners.count"), "dream.learners.count");
  EXPECT_EQ(real.row_format, config::RowFormat::kEnvironment);
  EXPECT_EQ(real.metric_prefix, "dream/");
  EXPECT_EQ(real.step_limit, 5000);
  EXPECT_EQ(real.pretrain_updates, 7);
  EXPECT_EQ(real.leads_dream.value().unearned_steps, 600);
  EXPECT_FALSE(real.update_limit || real.is_evaluated || real.counts_run_updates);
}

TEST(LoopPlanTest, TheDreamLoopTrainsTheAgentAndCountsDreamSteps) {
  const LoopPlan dream = DreamLoops().at(1);
  EXPECT_EQ(dream.Key("replay.ratio"), "dream.replay.ratio");
  EXPECT_EQ(dream.learner_group, Group::kMain);
  EXPECT_EQ(dream.table, "dream");
  EXPECT_EQ(dream.spec.replay().selector(), "queue");
  EXPECT_EQ(dream.step_limit, 9000);
  EXPECT_EQ(dream.update_limit, 30);
  EXPECT_EQ(dream.spec.stop().env_steps(), 5000);
  EXPECT_EQ(dream.follows_real_loop.value().ratio, 10);
}

TEST(LoopPlanTest, AFrozenModelWithoutRealActorsHoldsNothingBack) {
  const std::vector<LoopPlan> loops =
      DreamLoops({"actors.count=0", "dream={frozen: true, init_from: /model, spawn: /spawns}"});
  EXPECT_FALSE(loops[0].is_trained() || loops[0].checkpoints_periodically);
  EXPECT_EQ(loops[0].pretrain_updates, 0);
  EXPECT_TRUE(std::isinf(loops[0].spec.replay().ratio()));
  EXPECT_FALSE(loops[1].follows_real_loop);
  EXPECT_GT(loops[1].evaluate_every_updates, 0);
}

}  // namespace
}  // namespace dreamweir::test
