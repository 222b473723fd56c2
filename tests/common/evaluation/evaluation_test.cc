

#include "common/evaluation/evaluation.h"

#include "common/base/seeds.h"
#include "common/envs/builtin/registry.h"
#include "common/evaluation/interval.h"
#include "tests/support/dreamer.h"

namespace dreamweir::test {
namespace {

absl::StatusOr<evaluation::Scores> Play(const std::vector<std::string>& overrides, uint64_t seed,
                                        bool with_weights = true) {
  const auto spec = TinySpec(overrides);
  const auto env =
      Must(envs::MakeBuiltInEnv(spec.env(), evaluation::EnvsFor(spec.evaluation()), UniqueId()));
  nn::Collective alone;
  Weights weights;
  if (with_weights)
    weights.arrays =
        nn::ToArrays(agents::MakeTrainer(spec, env->spaces(), torch::kCPU, alone)->model_weights());
  return evaluation::Evaluate(spec, weights, *env, {.seed = seed});
}

TEST(EvaluationTest, ItIsAFunctionOfItsSeed) {
  const std::vector<std::string> settings = {"evaluation={episodes: 130, greedy: false}"};
  const evaluation::Scores first = Must(Play(settings, 1));
  EXPECT_EQ(first.summary.episodes_size(), 130);
  EXPECT_NEAR(first.summary.mean_return(), 22, 5);  // What random play scores on CartPole.
  EXPECT_EQ(Must(Play(settings, 1)).series, first.series);
  EXPECT_NE(Must(Play(settings, 2)).summary.mean_return(), first.summary.mean_return());
  EXPECT_THAT(Play(settings, 1, false), IsRefused("the weights have no"));
}

TEST(EvaluationTest, ARandomPolicyNeedsNoWeightsAndLongEpisodesAreCut) {
  const evaluation::Scores scores = Must(Play({"env={id: Acrobot-v1, action_repeat: 3}",
                                               "evaluation={policy: random, max_episode_steps: 4}"},
                                              0, false));
  EXPECT_EQ(scores.cut, 2);
  EXPECT_EQ(scores.summary.mean_return(), -12);
  EXPECT_THAT(scores.series, IsEmpty());
}

// A new reward head predicts 0. Recall's only reward comes with the last row, which is not judged.
TEST(EvaluationTest, ARewardIsComparedWithTheBeliefOnArrival) {
  EXPECT_THAT(Must(Play({"env.max_episode_steps=4"}, 0)).series.at("reward_pred_loss")[1],
              ElementsAre(1, 1, 1));
  EXPECT_THAT(
      Must(Play({"env={id: Recall-v0, kwargs: {delay: 2}}"}, 0)).series.at("reward_pred_loss")[1],
      ElementsAre(0, 0));
}

TEST(EvaluationTest, SeveralEpisodesCanBePlayedWithTheActorsExploration) {
  const auto mean_length = [](const char* policy) {
    // With latents that hardly matter, this untrained actor mostly pushes the same way.
    return Must(Play({"agent=null", "agent.dreamer_v1={model: {width: 1, deter: 4, latents: 1}}",
                      "agent.dreamer_v1.exploration.epsilon=1", "evaluation.episodes=130", policy},
                     0))
        .summary.mean_return();
  };
  EXPECT_NEAR(mean_length("evaluation.policy=exploring"), 22, 5);
  EXPECT_LT(mean_length("evaluation.greedy=true"), 17);
}

TEST(EvaluationTest, TheIntervalIsStudents) {
  EXPECT_FALSE(evaluation::MarginOfError(std::vector{1.0}).has_value());
  EXPECT_NEAR(evaluation::MarginOfError(std::vector{1.0, 3.0}).value_or(0), 12.706, 1e-3);
  EXPECT_NEAR(evaluation::StudentQuantile(7), 2.365, 2e-3);
  EXPECT_NEAR(evaluation::StudentQuantile(99), 1.984, 1e-3);
}

}  // namespace

}  // namespace dreamweir::test
