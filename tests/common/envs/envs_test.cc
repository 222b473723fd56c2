// The classic-control dynamics are checked in tests/reference.
#include "common/envs/builtin/registry.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

std::unique_ptr<envs::Env> Make(const std::string& env, int64_t count = 1, uint64_t seed = 0) {
  return Must(envs::MakeBuiltInEnv(TinySpec({"env=" + env}).env(), count, seed));
}

Arrays Step(envs::Env& env, const std::vector<int64_t>& actions) {
  return Must(env.Step({{column::Action("action"), Numbers(actions)}}));
}

// As "first", "last", "terminal" or "middle".
std::string Place(const Arrays& row) {
  const auto is = [&](const char* flag) { return row.at(flag).values<uint8_t>()[0] != 0; };
  if (is(column::kIsLast)) return is(column::kIsTerminal) ? "terminal" : "last";
  return is(column::kIsFirst) ? "first" : "middle";
}

float Reward(const Arrays& row) { return row.at(column::kReward).values<float>()[0]; }
std::vector<float> State(const Arrays& row) {
  return ValuesOf<float>(row.at(column::Observation("state")));
}

TEST(EnvsTest, ATimeLimitIsNoTerminalAndTheNextStepStartsAgain) {
  const auto env = Make("{id: CartPole-v1, max_episode_steps: 2}");
  std::vector<std::string> places = {Place(Must(env->Reset()))};
  for (int i = 0; i < 3; ++i) places.push_back(Place(Step(*env, {0})));
  EXPECT_THAT(places, ElementsAre("first", "middle", "last", "first"));
}

TEST(EnvsTest, EpisodesDependOnTheSeedAndTheIndexOnly) {
  const auto start = [](int64_t count, uint64_t seed) {
    return State(Must(Make("{id: CartPole-v1}", count, seed)->Reset()));
  };
  const std::vector<float> pair = start(2, 5);
  EXPECT_EQ(start(1, 5), std::vector(pair.begin(), pair.begin() + 4));
  EXPECT_NE(start(1, 5), std::vector(pair.begin() + 4, pair.end()));
  EXPECT_NE(start(1, 5), start(1, 6));
}

TEST(EnvsTest, ActionsOutsideTheSpaceAreRefused) {
  const auto env = Make("{id: CartPole-v1}");
  Must(env->Reset());
  for (const Array& action :
       {Numbers({2}), Numbers({-1}), Numbers({0, 0}), Array({DType::kFloat32, {1}})}) {
    EXPECT_THAT(env->Step({{column::Action("action"), action}}), IsRefused("action"));
  }
}

// The leftmost column of pixels in which a channel is lit.
int64_t Leftmost(const Arrays& row, int channel) {
  const Array& image = row.at(column::Observation("image"));
  const int64_t size = image.type().shape[1];
  int64_t best = size;
  for (int64_t pixel = 0; pixel < size * size; ++pixel) {
    if (image.values<uint8_t>()[3 * pixel + channel] != 0) best = std::min(best, pixel % size);
  }
  return best;
}

TEST(EnvsTest, CatchIsWonFromItsPixelsAndLostByRunningAway) {
  EXPECT_THAT(Make("{id: Catch-v0}")->spaces().observations.at("image").shape,
              ElementsAre(32, 32, 3));
  const auto env = Make("{id: Catch-v0, kwargs: {size: 20}}");
  for (int episode = 0; episode < 60; ++episode) {
    const bool chase = episode % 2 == 0;
    Arrays row = Must(env->Reset());
    while (Place(row) != "terminal") {
      ASSERT_EQ(Reward(row), 0);
      const int64_t ball = Leftmost(row, 0);
      const int64_t towards = 1 + std::clamp<int64_t>(ball - Leftmost(row, 1), -1, 1);
      row = Step(*env, {chase ? towards : 2 * int64_t{ball < 10}});
    }
    EXPECT_EQ(Reward(row), chase ? 1 : -1);
  }
}

TEST(EnvsTest, RecallAsksForTheFirstStepsCueAfterTheDelay) {
  for (const auto& [kwargs, delay] : {std::pair{"{}", 20}, {"{delay: 3}", 3}}) {
    const auto env = Make(absl::StrCat("{id: Recall-v0, kwargs: ", kwargs, "}"));
    for (int episode = 0; episode < 20; ++episode) {
      const auto cue = static_cast<int64_t>(State(Must(env->Reset()))[1]);
      for (int t = 1; t <= delay; ++t)
        EXPECT_THAT(State(Step(*env, {0})), ElementsAre(0, 0, t == delay));
      const Arrays last = Step(*env, {1});
      EXPECT_EQ(Place(last), "terminal");
      EXPECT_EQ(Reward(last), cue == 1 ? 1 : -1);
    }
  }
}

TEST(EnvsTest, OnlyOneSequenceOfActionsFindsTheDeepSeasReward) {
  const auto env = Make("{id: DeepSea-v0, kwargs: {size: 6}}");
  std::vector<int> rewarded;
  for (int actions = 0; actions < 64; ++actions) {
    Arrays rows = Must(env->Reset());
    for (int t = 0; t < 6; ++t) {
      EXPECT_EQ((std::ranges::find(rows.at("observation/state").values<float>(), 1) -
                 rows.at("observation/state").values<float>().begin()) /
                    6,
                t);
      rows = Step(*env, {actions >> t & 1});
      if (Reward(rows) != 0) rewarded.push_back(actions);
    }
    EXPECT_EQ(Place(rows), "terminal");
  }
  EXPECT_THAT(rewarded, ElementsAre(AllOf(Not(0), Not(63))));
}

}  // namespace
}  // namespace dreamweir::test
