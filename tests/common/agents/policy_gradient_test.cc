#include "common/agents/r2d2/q_learning.h"
#include "common/rl/advantages.h"
#include "tests/support/model_free.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {
namespace {

// After a lead row: two steps that end at a last observation worth 16, and one of a new episode.
TEST(TargetsTest, ATimeLimitBootstrapsFromTheLastObservationAndATerminationDoesNot) {
  const Tensor values = Column({4, 8, 16, 100, 200});
  for (const bool terminal : {false, true}) {
    const rl::Transitions got =
        rl::ToTransitions({{column::kReward, Column({0, 0, 1, 2, 0, 3})},
                           {column::kIsFirst, Column({0, 0, 0, 0, 1, 0})},
                           {column::kIsLast, Column({0, 0, 0, 1, 0, 0})},
                           {column::kIsTerminal, Column({0, 0, 0, terminal ? 1.0 : 0.0, 0, 0})}},
                          {.length = 4}, 0.5);
    const double second = terminal ? 2 : 2 + 0.5 * 16;
    // The last row is no step, and keeps its own value.
    const Tensor returns = Column({1 + 0.5 * second, second, 16, 3 + 0.5 * 200});
    const rl::Steps steps{got.reward, 0.5 * ~got.done, got.valid};
    EXPECT_TRUE(CloseOverall(rl::Gae(steps, values, 1) + values.slice(0, 0, -1), returns));
    const v1::VTraceSpec trace = TinyAgent("impala").spec.agent().impala().v_trace();
    EXPECT_TRUE(CloseOverall(rl::ComputeVTrace(trace, steps, values, torch::zeros({4, 1})).values,
                             returns));
    const Tensor targets =
        agents::r2d2::QTargets({}, got.targets, agents::r2d2::Rescale(values, 0));
    EXPECT_NEAR(agents::r2d2::Unscale(targets, 0)[1].item<double>(), second, 1e-4);
  }
}

TEST(TargetsTest, SumBackwardsIsTheRecurrenceAtAnyLength) {
  for (int64_t length = 1; length < 20; ++length) {
    const Tensor terms = torch::randn({length, 3});
    const Tensor carries = torch::rand({length, 3});
    const Tensor expected = terms.clone();
    for (int64_t t = length - 2; t >= 0; --t) expected[t] += carries[t] * expected[t + 1];
    EXPECT_TRUE(CloseOverall(rl::SumBackwards(terms, carries), expected)) << length;
  }
}

Tensors MetricsOf(TinyAgent&& agent, const std::function<void(agents::Batch&)>& change = nullptr) {
  agents::Batch batch = agent.MakeBatch(0);
  if (change) change(batch);
  return agent.MakeTrainer()->Update(batch, agent.Noise()).metrics;
}

double Metric(const Tensors& metrics, const std::string& name) {
  return metrics.at(name).item<double>();
}

TEST(PpoTest, TheLearnerReplaysWhatTheActorComputed) {
  for (const char* network : {".network.memory=lstm", ".network={memory: gru, frame_stack: 1}",
                              ".network={memory: none, previous_inputs: true, layers: 0}"}) {
    TinyAgent agent(
        "ppo", {network, "agent.ppo={epochs: 1, minibatches: 1, clip: 0.003, decoupled: false}"});
    const auto trainer = agent.MakeTrainer();
    const auto policy = agent.MakePolicy();
    Perturb(trainer->policy_weights(), 0);
    for (const auto& [name, weight] : trainer->policy_weights()) {
      if (name.ends_with("/count")) weight.fill_(1e12);  // One more batch moves no statistic.
    }
    Must(nn::Load(nn::ToArrays(trainer->policy_weights()), policy->weights()));

    agents::Batch batch = agent.MakeBatch(0);
    batch.rows.at(column::kIsFirst)[4][1] = batch.rows.at(column::kIsLast)[3][1] = 1;
    Tensors state = policy->InitialState({8});
    for (int64_t t = 0; t < trainer->rows_per_sequence(); ++t) {
      Tensors row;
      for (const auto& [name, column] : batch.rows) row[name] = column[t];
      const auto decision = policy->Act(row, state, agents::ActingMode::kCollect, agent.Noise(t));
      for (const auto& [name, column] : decision.columns) row.at(name).copy_(column);
      if (t == trainer->lead_rows()) batch.states = decision.stored_state;
      state = decision.state;
    }
    EXPECT_GT(batch.rows.at("behaviour/action").abs().max().item<double>(), 1)
        << "none was clipped";
    EXPECT_EQ(Metric(trainer->Update(batch, agent.Noise()).metrics, "clipped_share"), 0) << network;
    EXPECT_GT(Metric(trainer->Update(batch, agent.Noise()).metrics, "clipped_share"), 0.5);
  }
}

TEST(PpoTest, DecoupledClipsAroundItsOwnPolicyAndWeighsByTheCollectors) {
  const auto metrics = [](double log_ratio) {
    return MetricsOf(
        TinyAgent("ppo", {"agent.ppo={epochs: 1, minibatches: 1, normalize_advantages: false}"}),
        [&](agents::Batch& batch) { batch.rows.at("behaviour/log_probability").sub_(log_ratio); });
  };
  const Tensors stale = metrics(std::log(0.5));
  EXPECT_EQ(Metric(stale, "clipped_share"), 0);
  EXPECT_NEAR(Metric(stale, "loss/policy") / Metric(metrics(0), "loss/policy"), 0.5, 0.05);
  EXPECT_NEAR(Metric(metrics(9), "loss/policy") / Metric(metrics(0), "loss/policy"), 2, 0.2);
}

TEST(PpoTest, OnlyDiscreteActionsHaveAnEntropyBonusByDefault) {
  for (const bool discrete : {false, true}) {
    const auto trained = [&](const std::string& scale) {
      TinyAgent agent("ppo", {".entropy_scale=" + scale});
      if (discrete) agent.spaces.actions.erase("turn");
      const auto trainer = agent.MakeTrainer();
      Perturb(trainer->policy_weights(), 0);
      trainer->Update(agent.MakeBatch(0), agent.Noise());
      return trainer->state();
    };
    EXPECT_EQ(bool{CloseOverall(trained("null"), trained("0.01"), 0)}, discrete);
    EXPECT_EQ(bool{CloseOverall(trained("null"), trained("0"), 0)}, !discrete);
  }
}

TEST(PpoTest, ShuffledStepsAreTheSameOnAnyNumberOfRanks) {
  const auto train = [](nn::Collective& ranks, bool shuffle = true) {
    const TinyAgent agent("ppo", {".network.memory=none",
                                  absl::StrCat(".shuffle_steps=", shuffle ? "true" : "false")});
    const auto trainer = agents::MakeTrainer(agent.spec, agent.spaces, torch::kCPU, ranks);
    const int64_t count = 8 / ranks.size();
    trainer->Update(ShareOf(agent.MakeBatch(0), ranks),
                    nn::SeededNoise(0, ranks.rank() * count, count));
    return trainer->state();
  };
  nn::Collective alone;
  const auto states = OnRanks(2, [&](nn::Collective& ranks) { return train(ranks); });
  for (const auto& [name, tensor] : train(alone))
    EXPECT_TRUE(CloseEach(states[1].at(name), tensor, 2e-5)) << name;
  EXPECT_FALSE(CloseOverall(train(alone, false), train(alone)));
}

TEST(PpoTest, NetworksHaveThePublishedParameterCounts) {
  const auto count = [](const std::string& network, const ArrayType& observation) {
    const auto spec =
        Must(config::ResolveExperiment({}, {"env.id=Catch-v0", "agent.ppo.network=" + network}));
    nn::Collective alone;
    const Spaces spaces{{{"seen", observation}}, {{"action", ActionSpace::Discrete(4)}}};
    return agents::MakeTrainer(spec, spaces, torch::kCPU, alone)->parameter_count();
  };
  EXPECT_EQ(count("{head_layers: 0}", {DType::kUint8, {84, 84, 4}}), 1'684'128 + 513 * 5);
  // Procgen's.
  EXPECT_EQ(count("{head_layers: 0, image_network: impala}", {DType::kUint8, {64, 64, 3}}),
            622'144 + 257 * 5);
  EXPECT_EQ(count("{widths: [3], head_widths: [5, 7], activation: relu}", {DType::kFloat32, {2}}),
            3 * 3 + 2 * (4 * 5 + 6 * 7) + 8 * 5);
}

TEST(TargetsTest, ALostLifeEndsAReturnAlthoughTheEpisodeGoesOn) {
  const rl::NStepReturns got =
      rl::ComputeNStepReturns({{column::kReward, Column({0, 1, 2, 4})},
                               {column::kIsLast, Column({0, 0, 0, 0})},
                               {column::kIsTerminal, Column({0, 1, 0, 0})}},
                              2, 0.5);
  EXPECT_TRUE(CloseOverall(got.returns, Column({1, 2 + 0.5 * 4})));
  EXPECT_TRUE(CloseOverall(got.discounts, Column({0, 0.25})));
}

TEST(TargetsTest, ExplainedVarianceIgnoresAnOffsetAndUntrainedSteps) {
  const auto explained = [](const Tensor& values) {
    return rl::ExplainedVariance(values, Column({0, 2, 50}), Column({1, 1, 0}) != 0).item<double>();
  };
  EXPECT_NEAR(explained(Column({5, 7, 0})), 1, 1e-6);
  EXPECT_NEAR(explained(Column({0, 1, 0})), 0.75, 1e-6);
}

TEST(PpoTest, MaskedRowsCarryNoLoss) {
  const auto with_reward = [](double reward, bool masked) {
    return MetricsOf(TinyAgent("ppo", {".rewards.normalize=false"}), [&](agents::Batch& batch) {
      batch.loss_mask.slice(1, 0, 2).fill_(!masked);
      batch.rows.at(column::kReward).slice(1, 0, 2).fill_(reward);
    });
  };
  EXPECT_TRUE(CloseOverall(with_reward(50, true), with_reward(0, true), 0));
  EXPECT_GT(Metric(with_reward(50, false), "loss/value"), 100);
}

TEST(ImpalaTest, RewardsAreScaledAndThenClipped) {
  const auto value = [](const std::string& rewards) {
    const auto fill = [](agents::Batch& batch) { batch.rows.at(column::kReward).fill_(10); };
    return Metric(MetricsOf(TinyAgent("impala", {".discount=0", ".rewards.normalize=false",
                                                 ".rewards=" + rewards}),
                            fill),
                  "value");
  };
  EXPECT_NEAR(value("{scale: 0.5}"), 5, 0.05);
  EXPECT_NEAR(value("{scale: 0.5, clip: 2}"), 2, 0.02);
}

TEST(ImpalaTest, PixelControlLearnsTheChangesAndTrainsTheEncoder) {
  TinyAgent agent("impala", {"agent.impala={value_scale: 0, entropy_scale: 0, rewards: {scale: 0}}",
                             ".pixel_control.scale=1", ".optimizer.anneal_updates=null"});
  const auto trainer = agent.MakeTrainer();
  const agents::Batch batch = agent.MakeBatch(0);
  const auto update = [&] {
    return Metric(trainer->Update(batch, agent.Noise()).metrics, "loss/pixel_control");
  };
  const double first = update();
  EXPECT_TRUE(trainer->state().at("actor/encoder/images/0/weight").grad().any().item<bool>());
  for (int i = 0; i < 100; ++i) update();
  EXPECT_LT(update(), first / 20);
}

TEST(OptionCriticTest, AnOptionLastsUntilItOrItsEpisodeEnds) {
  const Tensors rows =
      TinyAgent("option_critic", {"learners.sequence_length=200"}).MakeBatch(0).rows;
  const Tensor& option = rows.at("option/current");
  const Tensor& previous = rows.at("option/previous");
  const Tensor is_first = rows.at(column::kIsFirst) != 0;
  const Tensor ended = rows.at("option/ended") != 0;
  EXPECT_TRUE(previous.equal(option.roll(1, 0).masked_fill(is_first, -1)));
  EXPECT_FALSE((ended & is_first).any().item<bool>());
  EXPECT_TRUE((ended | is_first | (option == previous)).all().item<bool>());
  EXPECT_NEAR(ended.to(torch::kFloat32).mean().item<double>(), 0.5, 0.06);
}

TEST(OptionCriticTest, TheDeliberationCostIsPaidForEachEndAndMakesEndsRarer) {
  TinyAgent agent("option_critic", {".deliberation_cost=2", ".discount=0", ".rewards.scale=0"});
  const auto trainer = agent.MakeTrainer();
  const Tensors metrics = trainer->Update(agent.MakeBatch(0), agent.Noise()).metrics;
  EXPECT_NEAR(Metric(metrics, "value"), -2 * Metric(metrics, "termination_rate"), 1e-5);
  // All Q-values start at 0, and all β near 1/2.
  EXPECT_NEAR(Metric(metrics, "loss/termination"), 1, 0.1);
  EXPECT_TRUE((trainer->state().at("termination/output/bias") < 0).all().item<bool>());
}

TEST(DualPolicyTest, TheExplorerCollectsAndTheTaskPolicyIsEvaluated) {
  const TinyAgent agent("dual_policy");
  const auto policy = agent.MakePolicy();
  policy->weights().at("explorer/policy/output/gear/logits/bias")[1] = 50;
  policy->weights().at("task/policy/output/gear/logits/bias")[2] = 50;
  const Tensors rows = nn::ToTensors(BlankRows(agent.spaces, 8));
  rows.at("observation/joints").fill_(1);
  for (const auto& [mode, gear] : {std::pair{agents::ActingMode::kCollect, 1},
                                   {agents::ActingMode::kSample, 2},
                                   {agents::ActingMode::kGreedy, 2}}) {
    const auto decision = policy->Act(rows, policy->InitialState({8}), mode, agent.Noise());
    EXPECT_TRUE((decision.columns.at("action/gear") == gear).all().item<bool>());
    EXPECT_NEAR(decision.columns.at("task/distribution")[0][2].item<double>(), 1, 1e-6);
    const Tensor& explorer = decision.state.at("memory/explorer");
    const Tensor& task = decision.state.at("memory/task");
    EXPECT_TRUE(explorer.any().item<bool>() && task.any().item<bool>() && !explorer.equal(task));
  }
}

TEST(DualPolicyTest, FamiliarObservationsLoseTheirBonusAndNewOnesKeepIt) {
  TinyAgent agent("dual_policy", {".optimizer={anneal_updates: null, eps: 1e-5}"});
  const auto trainer = agent.MakeTrainer();
  const agents::Batch familiar = agent.MakeBatch(0);
  const auto bonus = [&](const agents::Batch& batch) {
    return Metric(trainer->Update(batch, agent.Noise()).metrics, "explorer/bonus");
  };
  for (int i = 0; i < 150; ++i) bonus(familiar);
  const double old = bonus(familiar);
  EXPECT_GT(bonus(agent.MakeBatch(1)), 3 * old);
}

}  // namespace
}  // namespace dreamweir::test
