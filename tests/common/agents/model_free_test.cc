// What holds for each model-free agent.
#include "tests/support/model_free.h"

#include "common/agents/runtime/exploration.h"
#include "common/agents/runtime/warm_up.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {
namespace {

using agents::ActingMode;

Tensors RowOf(const agents::Batch& batch, int64_t t) {
  Tensors row;
  for (const auto& [name, column] : batch.rows) row[name] = column[t].clone();
  return row;
}

class ModelFreeTest : public ::testing::TestWithParam<const char*> {
 protected:
  // The state after an update for each of `seeds`; seed 9 spoils the last rank's share. The first
  // rank has fewer steps to train on than the others.
  static Tensors Train(nn::Collective& ranks, const std::vector<uint64_t>& seeds) {
    const TinyAgent agent(GetParam());
    const auto updater = agents::MakeUpdater(agent.spec, agent.spaces, torch::kCPU, ranks);
    Perturb(updater->trainer().model_weights(), 0);
    const int64_t count = 8 / ranks.size();
    for (const uint64_t seed : seeds) {
      const agents::Batch whole = agent.MakeBatch(seed);
      whole.rows.at(column::kIsLast).slice(0, 5).slice(1, 0, 3).fill_(1);
      if (seed == 9) whole.rows.at(column::kReward).slice(1, 6).fill_(NAN);
      const Tensors metrics =
          updater->Update(ShareOf(whole, ranks), nn::SeededNoise(seed, ranks.rank() * count, count))
              .metrics;
      EXPECT_EQ(metrics.at("skipped").item<double>(), seed == 9 ? 1 : 0);
    }
    return updater->trainer().state();
  }

  nn::Collective alone_;
};
INSTANTIATE_TEST_SUITE_P(, ModelFreeTest, ::testing::ValuesIn(kModelFreeAgents),
                         [](const auto& info) { return std::string(info.param); });

TEST_P(ModelFreeTest, TwoRanksOnHalfABatchEachComputeTheUpdateOfOne) {
  const auto states = OnRanks(2, [](nn::Collective& ranks) { return Train(ranks, {0, 1, 2}); });
  EXPECT_TRUE(CloseOverall(states[1], states[0], 0));
  const Tensors start = Train(alone_, {});
  for (const auto& [name, tensor] : Train(alone_, {0, 1, 2})) {
    EXPECT_TRUE(CloseEach(states[0].at(name), tensor, 2e-5)) << name;
    if (!name.starts_with("frozen/novelty")) EXPECT_FALSE(tensor.equal(start.at(name))) << name;
  }
}

TEST_P(ModelFreeTest, AnUpdateInWhichOneRankMeetsANaNChangesNothing) {
  const auto clean = OnRanks(2, [](nn::Collective& ranks) { return Train(ranks, {0, 1}); });
  for (const Tensors& state :
       OnRanks(2, [](nn::Collective& ranks) { return Train(ranks, {0, 9, 1}); })) {
    EXPECT_TRUE(CloseOverall(state, clean[0], 0));
  }
}

TEST(CriticObservationsTest, TheyChangeTheValuesAndThePolicyDoesWithoutThem) {
  for (const char* name : {"ppo", "impala", "option_critic", "dual_policy", "a2c", "sac"}) {
    TinyAgent agent(name);
    const Tensors blind = agent.MakePolicy()->weights();
    agent.spaces.critic_observations["secret"] = {DType::kFloat32, {4}};
    EXPECT_TRUE(CloseOverall(agent.MakePolicy()->weights(), blind, 0)) << name;

    const agents::Batch batch = agent.MakeBatch(0);
    const auto loss = [&] {
      const auto trainer = agent.MakeTrainer();
      Perturb(trainer->model_weights(), 0);
      return trainer->Update(batch, agent.Noise()).metrics.at("loss/total").item<double>();
    };
    const double before = loss();
    EXPECT_EQ(loss(), before) << name;
    batch.rows.at("observation/secret").neg_();
    EXPECT_NE(loss(), before) << name;
  }
}

TEST_P(ModelFreeTest, PlainOperationsMakeTheSameUpdates) {
  const auto train = [&] { return Train(alone_, {0, 9, 1, 2}); };
  const Tensors plain = OnPath(nn::fused::Path::kPlain, train);
  for (const auto& [name, tensor] : train())
    EXPECT_TRUE(CloseEach(tensor, plain.at(name), 1e-4)) << name;
}

TEST_P(ModelFreeTest, TheUnitsOfObservationsAndRewardsDoNotMatter) {
  const auto loss = [](double unit, double offset) {
    TinyAgent agent(GetParam());
    const agents::Batch batch = agent.MakeBatch(0);
    batch.rows.at("observation/joints").add_(offset).mul_(unit);
    for (const char* name : {column::kReward, "discounted_return"}) batch.rows.at(name).mul_(unit);
    return agent.MakeTrainer()->Update(batch, agent.Noise()).metrics.at("loss/total");
  };
  EXPECT_TRUE(CloseEach(loss(4096, 50), loss(1, 0), 1e-4));
  EXPECT_TRUE(CloseEach(loss(1.0 / 4096, 0), loss(1, 0), 1e-4));
}

TEST_P(ModelFreeTest, TheLearningRateFollowsTheBudgetUnlessItHasAScheduleOfItsOwn) {
  const auto halfway = [](const std::vector<std::string>& overrides, double spent = 0.5) {
    TinyAgent agent(GetParam(), overrides);
    const auto trainer = agent.MakeTrainer();
    trainer->SetBudgetSpent(spent);
    const Tensor weight = trainer->model_weights().begin()->second;
    const Tensor before = weight.detach().clone();
    double rate = 0;
    for (int i = 0; i < (spent == 1 ? 2 : 1); ++i)
      rate = trainer->Update(agent.MakeBatch(0), agent.Noise())
                 .metrics.at("learning_rate")
                 .item<double>();
    EXPECT_TRUE(spent < 1 || weight.equal(before));
    return rate;
  };
  if (std::string_view(GetParam()) == "a2c") {  // It has no `anneal`.
    EXPECT_DOUBLE_EQ(halfway({".optimizer.anneal_updates=null"}), 1e-2);
    return;
  }
  EXPECT_DOUBLE_EQ(halfway({".optimizer.anneal_updates=null"}), 5e-3);
  EXPECT_DOUBLE_EQ(halfway({".optimizer.anneal_updates=null"}, 1), 0);
  EXPECT_DOUBLE_EQ(halfway({".optimizer.anneal_updates=null", ".anneal=false"}), 1e-2);
  EXPECT_DOUBLE_EQ(halfway({}), 1e-2);
}

TEST_P(ModelFreeTest, ADatasetGetsTheDiscountedReturnsThatAnActorRecords) {
  const TinyAgent agent(GetParam(), {".discount=0.5"});
  const auto policy = agent.MakePolicy();
  const Tensor rewards = torch::tensor({0.0F, 4.0F, 1.0F});
  const Tensor expected = torch::tensor({0.0F, 4.0F, 3.0F});
  EXPECT_TRUE(
      policy->DeriveColumns({{column::kReward, rewards}}).at("discounted_return").equal(expected));
  Tensors state = policy->InitialState({1});
  for (int64_t t = 0; t < 6; ++t) {
    const Tensors row = nn::ToTensors(BlankRows(agent.spaces, 1));
    row.at(column::kReward).fill_(rewards[t % 3]);
    row.at(column::kIsFirst).fill_(t % 3 == 0);
    const auto decision = policy->Act(row, state, ActingMode::kCollect, nn::SeededNoise(0, 0, 1));
    EXPECT_TRUE(decision.columns.at("discounted_return")[0].equal(expected[t % 3])) << t;
    state = decision.state;
  }
}

// These tests need discrete actions and a memory, which SAC does not have.
class RecurrentAgentTest : public ModelFreeTest {};
INSTANTIATE_TEST_SUITE_P(, RecurrentAgentTest,
                         ::testing::Values("r2d2", "ppo", "impala", "option_critic", "dual_policy",
                                           "a2c"),
                         [](const auto& info) { return std::string(info.param); });

TEST_P(RecurrentAgentTest, RandomActionsComeAtTheirRateAndAreRemembered) {
  const TinyAgent agent(GetParam());
  constexpr int64_t kCount = 2000;
  const Tensors rows = nn::ToTensors(BlankRows(agent.spaces, kCount));
  const auto act = [&](double epsilon, ActingMode mode) {
    const auto policy = agents::WithRandomActions(agent.MakePolicy(), agent.spaces, epsilon);
    return policy->Act(rows, policy->InitialState({kCount}), mode, nn::SeededNoise(0, 0, kCount));
  };
  const auto changed = [&](ActingMode mode) {
    return (act(0.3, mode).columns.at("action/gear") != act(0, mode).columns.at("action/gear"))
               .sum()
               .item<double>() /
           kCount;
  };
  EXPECT_NEAR(changed(ActingMode::kCollect), 0.3 * 2 / 3, 0.04);
  EXPECT_EQ(changed(ActingMode::kSample), 0);
  const auto decision = act(0.3, ActingMode::kCollect);
  EXPECT_TRUE(decision.state.at("history/action")
                  .narrow(1, 0, 3)
                  .argmax(1)
                  .equal(decision.columns.at("action/gear")));
}

TEST_P(ModelFreeTest, Bfloat16StaysCloseToFloat32) {
  const auto loss = [](const std::string& precision) {
    TinyAgent agent(GetParam(), {"learners.precision=" + precision});
    return agent.MakeTrainer()->Update(agent.MakeBatch(0), agent.Noise()).metrics.at("loss/total");
  };
  EXPECT_TRUE(CloseEach(loss("bfloat16"), loss("float32"), 0.05));
  EXPECT_FALSE(loss("bfloat16").equal(loss("float32")));
}

TEST_P(ModelFreeTest, AnActorStartsWithExactlyTheWeightsThatItWillBeSent) {
  TinyAgent agent(GetParam());
  EXPECT_TRUE(
      CloseOverall(agent.MakePolicy()->weights(), agent.MakeTrainer()->policy_weights(), 0));
}

TEST_P(ModelFreeTest, NothingFromBeforeAnEpisodesStartReachesIt) {
  const TinyAgent agent(GetParam());
  const auto policy = agent.MakePolicy();
  Perturb(policy->weights(), 0);
  const agents::Batch batch = agent.MakeBatch(0);
  const auto decide = [&](int64_t history, bool is_first, double reward) {
    Tensors state = policy->InitialState({8});
    for (int64_t t = 0; t < history; ++t)
      state = policy->Act(RowOf(batch, t), state, ActingMode::kCollect, agent.Noise(t + 1)).state;
    const Tensors row = RowOf(batch, 6);
    row.at(column::kIsFirst).fill_(is_first);
    row.at(column::kReward).fill_(reward);
    return policy->Act(row, state, ActingMode::kCollect, agent.Noise()).columns;
  };
  EXPECT_TRUE(CloseOverall(decide(4, true, 5), decide(0, true, 0), 0));
  EXPECT_FALSE(CloseOverall(decide(4, false, 0), decide(3, false, 0)));
  EXPECT_FALSE(CloseOverall(decide(4, false, 5), decide(4, false, 0)));
}

TEST_P(RecurrentAgentTest, UniformActingIsRecordedAsSuchAndLeavesEvaluationGreedy) {
  const TinyAgent agent(GetParam(), {".acting={uniform: true, record_features: true}"});
  const auto policy = agent.MakePolicy();
  Perturb(policy->weights(), 0);
  constexpr int64_t kCount = 3000;
  const Tensors rows = nn::ToTensors(BlankRows(agent.spaces, kCount));
  const auto act = [&](ActingMode mode) {
    return policy->Act(rows, policy->InitialState({kCount}), mode, nn::SeededNoise(0, 0, kCount))
        .columns;
  };
  const Tensors columns = act(ActingMode::kCollect);
  for (const int choice : {0, 1, 2})
    EXPECT_NEAR((columns.at("action/gear") == choice).sum().item<double>() / kCount, 1 / 3.0, 0.04);
  const bool continuous = columns.contains("action/turn");
  if (continuous) {
    EXPECT_TRUE(CloseEach(columns.at("action/turn").std(0),
                          torch::tensor({4.0, 1.0}) / std::sqrt(12), 0.03));
  }
  EXPECT_TRUE(CloseOverall(columns.at("behaviour/log_probability"),
                           torch::full({kCount}, -std::log(3 * 8 * 8 * (continuous ? 4 : 1)))));
  EXPECT_THAT(columns.at("features").sizes(), ElementsAre(kCount, 20 + 3 * 4 * 5));

  const Tensor greedy = act(ActingMode::kGreedy).at("action/menu");
  EXPECT_TRUE((greedy == greedy[0]).all().item<bool>());
}

}  // namespace
}  // namespace dreamweir::test
