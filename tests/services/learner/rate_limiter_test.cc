#include "services/learner/rate_limiter/rate_limiter.h"

#include <cmath>
#include <thread>

#include "common/base/waiting.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

// Of TinySpec, whose update replays 24 steps and whose prefill is 100.
constexpr int64_t kLease = 16;
constexpr int64_t kRound = 2 * kLease;

// Plays both actors and the learner, in turn.
class Simulation {
 public:
  explicit Simulation(const std::vector<std::string>& overrides, int64_t steps = 0)
      : limiter(config::RealLoop(TinySpec(overrides)), {.steps = steps}) {}

  int64_t Act(uint64_t actor) {
    v1::AcquireStepsRequest request;
    request.set_incarnation(actor);
    request.set_acknowledged_steps(steps_[actor]);
    request.set_wanted_steps(kLease);
    const int64_t granted = limiter.Acquire(request, absl::ZeroDuration());
    steps_[actor] += granted;
    return granted;
  }

  void ActUntilRefused() {
    while (Act(0) + Act(1) > 0) {
    }
  }

  int64_t LearnUntilRefused() {
    int64_t updates = 0;
    for (; limiter.AwaitTurn(absl::ZeroDuration()); ++updates) limiter.CountUpdate();
    return updates;
  }

  learner::RateLimiter limiter;

 private:
  std::map<uint64_t, int64_t> steps_;
};

TEST(RateLimiterTest, HoldsAnyRatioAndStopsAtTheStepLimit) {
  for (const double ratio : {0.1, 4.0, 1000.0}) {
    Simulation run({absl::StrCat("replay.ratio=", ratio), "stop.env_steps=10000"});
    int64_t updates = 0;
    for (int round = 0; !run.limiter.Exhausted(); ++round) {
      ASSERT_LT(round, 10'000) << "deadlock at ratio " << ratio;
      run.ActUntilRefused();
      EXPECT_LE(run.limiter.steps(),
                100 + static_cast<double>(updates + 1) * 24 / ratio + kRound + kLease);
      updates += run.LearnUntilRefused();
    }
    EXPECT_EQ(run.limiter.steps(), 10'000);
    EXPECT_NEAR(static_cast<double>(updates), 9900 * ratio / 24, 1.5);
  }
}

TEST(RateLimiterTest, AResumeCollectsThePrefillAgain) {
  Simulation run({}, 5000);
  EXPECT_EQ(run.LearnUntilRefused(), 0);
  run.ActUntilRefused();
  EXPECT_GE(run.limiter.steps(), 5100);
  EXPECT_LT(run.LearnUntilRefused(), 10);
}

TEST(RateLimiterTest, ActorsGoOnWhileReplayHoldsNoSequence) {
  Simulation run({"replay.prefill=0"});
  run.ActUntilRefused();
  run.limiter.OnReplayEmpty(run.limiter.steps());
  EXPECT_GT(run.Act(0), 0);
}

TEST(RateLimiterTest, StepsThatArriveDuringAFailedDrawOweTheirUpdates) {
  Simulation run({"replay.ratio=24", "stop.env_steps=120"});
  const int64_t before_the_draw = run.limiter.steps();
  run.ActUntilRefused();
  run.limiter.OnReplayEmpty(before_the_draw);
  EXPECT_FALSE(run.limiter.Exhausted());
  EXPECT_EQ(run.LearnUntilRefused(), 21);
}

TEST(RateLimiterTest, WithAnUnlimitedRatioNobodyWaits) {
  Simulation run({"replay.ratio=unlimited"});
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(run.Act(0), kLease);
  for (int i = 0; i < 1000; ++i) run.limiter.CountUpdate();
  EXPECT_TRUE(run.limiter.AwaitTurn(absl::ZeroDuration()));
}

TEST(RateLimiterTest, ADeadActorsLeaseComesBack) {
  Simulation run({"stop.env_steps=16"});
  EXPECT_EQ(run.Act(0), kLease);
  SleepFor(learner::RateLimiter::kLeaseLife, {});
  EXPECT_EQ(run.Act(1), kLease);
}

TEST(RateLimiterTest, PretrainingNeedsNoFurtherSteps) {
  learner::RateLimiter limiter(config::RealLoop(TinySpec()),
                               {.steps = 100, .stored_rows = 100, .free_updates = 3});
  int updates = 0;
  for (; limiter.AwaitTurn(absl::ZeroDuration()); ++updates) limiter.CountUpdate();
  EXPECT_EQ(updates, 4);
}

TEST(RateLimiterTest, RealActorsStayWithinARoundOfTheDream) {
  Simulation real({"replay.ratio=unlimited"});
  real.limiter.LeadDream({.ratio = 10}, 0);
  real.ActUntilRefused();
  EXPECT_NEAR(real.limiter.steps(), 100, kLease);

  v1::CoupleRequest request;
  v1::CoupleResponse response;
  request.set_dream_steps(5000);
  real.limiter.Couple(nullptr, &request, &response);
  real.ActUntilRefused();
  EXPECT_NEAR(real.limiter.steps(), 500 + kRound, kLease);
  EXPECT_FALSE(response.exhausted());
}

TEST(RateLimiterTest, ThePrefillEarnsItsWorthAndTheFinalPhaseFollowsTheDream) {
  Simulation real({"replay.ratio=24", "stop.env_steps=100"});  // An update for each step.
  real.limiter.LeadDream({.ratio = 10, .unearned_steps = 75, .final_phase = 500}, 0);
  const auto couple = [&](int64_t dream_steps) {
    v1::CoupleRequest request;
    v1::CoupleResponse response;
    request.set_dream_steps(dream_steps);
    real.limiter.Couple(nullptr, &request, &response);
    return response;
  };
  real.ActUntilRefused();
  EXPECT_NEAR(couple(0).earned_steps(), 25, kRound);
  EXPECT_EQ(couple(2000).earned_steps(), 200 + kRound);
  int64_t updates = real.LearnUntilRefused();
  EXPECT_FALSE(couple(2000).exhausted());
  EXPECT_EQ(couple(9000).earned_steps(), 25 + 500);
  updates += real.LearnUntilRefused();
  EXPECT_EQ(updates, 1 + 500);
  EXPECT_TRUE(couple(9000).exhausted());
  EXPECT_EQ(couple(9000).env_steps(), 100);
}

TEST(RateLimiterTest, AModelThatNeverTrainsHasNoFinalPhaseAndAResumedOneDoesNotRepeatIt) {
  Simulation unfilled({"stop.env_steps=50"});
  unfilled.limiter.LeadDream({.ratio = 10, .final_phase = 500}, 0);
  unfilled.ActUntilRefused();
  EXPECT_TRUE(unfilled.limiter.Exhausted());

  learner::RateLimiter resumed(
      config::RealLoop(TinySpec({"replay.ratio=24", "stop.env_steps=100"})),
      {.steps = 100, .stored_rows = 100});
  resumed.LeadDream({.ratio = INFINITY, .final_phase = 500}, 0, /*paid_updates=*/490);
  int updates = 0;
  for (; resumed.AwaitTurn(absl::ZeroDuration()); ++updates) resumed.CountUpdate();
  EXPECT_EQ(490 + updates, 1 + 500);
}

TEST(RateLimiterTest, DreamActorsEndWhereTheRealLoopHas) {
  Simulation dreamed({"replay.ratio=unlimited"});
  dreamed.limiter.SetStepCap(200);
  dreamed.ActUntilRefused();
  EXPECT_NEAR(dreamed.limiter.steps(), 200, kLease);
  EXPECT_FALSE(dreamed.limiter.Exhausted());
  dreamed.limiter.SetStepCap(300.4, /*for_good=*/true);
  dreamed.ActUntilRefused();
  EXPECT_EQ(dreamed.limiter.steps(), 300);
  EXPECT_TRUE(dreamed.limiter.Exhausted());
}

TEST(RateLimiterTest, ActorsFillAQueueAndNoMore) {
  Simulation run({"replay={selector: queue, queue_batches: 2}"});  // 8 sequences of 6 steps.
  EXPECT_EQ(run.Act(0), 0);
  run.limiter.OnQueueLength(0);
  run.ActUntilRefused();
  EXPECT_EQ(run.limiter.steps(), 48);
  run.limiter.OnQueueLength(8);
  EXPECT_EQ(run.Act(0), 0);
  EXPECT_TRUE(run.limiter.AwaitTurn(absl::ZeroDuration()));
}

TEST(RateLimiterTest, WithoutActorsUpdatesAreAlwaysDueAndNoLimitOfStepsEndsThem) {
  Simulation run({"actors.count=0", "replay.preload=/data", "stop.env_steps=10"}, /*steps=*/10);
  for (int i = 0; i < 1000; ++i) run.limiter.CountUpdate();
  EXPECT_TRUE(run.limiter.AwaitTurn(absl::ZeroDuration()));
  EXPECT_FALSE(run.limiter.Exhausted());
}

TEST(RateLimiterTest, InLockStepTheActorGoesOnOnlyWhenItIsReleased) {
  Simulation run({"deterministic=true", "actors.count=1", "replay.shards=1", "learners.count=1"});
  EXPECT_FALSE(run.limiter.AwaitActor(absl::ZeroDuration()));
  EXPECT_EQ(run.Act(0), 0);
  EXPECT_TRUE(run.limiter.AwaitActor(absl::ZeroDuration()));
  run.limiter.Release(7);
  EXPECT_EQ(run.Act(0), kLease);
  EXPECT_EQ(run.Act(0), 0);
}

TEST(RateLimiterTest, ActorsOnThreadsAndALearnerEndAtTheLimitAndTheRatio) {
  learner::RateLimiter limiter(
      config::RealLoop(TinySpec({"replay.ratio=4", "stop.env_steps=1300"})));
  std::vector<std::jthread> actors;
  actors.reserve(4);
  for (uint64_t actor = 0; actor < 4; ++actor) {
    actors.emplace_back([&limiter, actor](const std::stop_token& stop) {
      v1::AcquireStepsRequest request;
      request.set_incarnation(actor);
      request.set_wanted_steps(kLease);
      while (!stop.stop_requested()) {
        const int64_t granted = limiter.Acquire(request, absl::Milliseconds(5));
        request.set_acknowledged_steps(request.acknowledged_steps() + granted);
      }
    });
  }
  int64_t updates = 0;
  while (!limiter.Exhausted()) {
    if (!limiter.AwaitTurn(absl::Milliseconds(5))) continue;
    limiter.CountUpdate();
    ++updates;
  }
  EXPECT_EQ(limiter.steps(), 1300);
  EXPECT_EQ(updates, 1 + 1200 * 4 / 24);
}

}  // namespace
}  // namespace dreamweir::test
