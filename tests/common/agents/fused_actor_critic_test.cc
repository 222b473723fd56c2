// The fused acting and learning of small actor-critics, against their plain twins.
#include <ATen/Parallel.h>

#include "common/agents/runtime/warm_up.h"
#include "common/nn/kernels/cpu/product.h"
#include "tests/support/model_free.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {
namespace {

using agents::ActingMode;
using nn::fused::Path;

// Has each kind of action and of observation that needs no convolution, and widths that fill no
// whole tile.
TinyAgent SmallMlps(const std::string& name, std::vector<std::string> overrides) {
  overrides.insert(overrides.begin(),
                   {".network=null", ".network.head_widths=[21, 70]", ".pixel_control=null",
                    ".entropy_scale=0.03", "learners={batch_size: 8, sequence_length: 22}"});
  at::set_num_threads(1);  // On a busy machine, more would make each small operation wait.
  TinyAgent agent(name, overrides);
  agent.spaces.observations.erase("front");
  agent.spaces.observations["door"] = {DType::kUint8, {3}};
  agent.spaces.discrete["door"] = {3};
  agent.spaces.critic_observations["secret"] = {DType::kFloat32, {5}};
  agent.spaces.has_action_mask = true;
  return agent;
}

// Returns the metrics and the state after three updates, of which the second meets a NaN.
Tensors TrainThrice(const TinyAgent& agent, nn::Collective& ranks, int threads = 1) {
  const auto trainer = agents::MakeTrainer(agent.spec, agent.spaces, torch::kCPU, ranks);
  Perturb(trainer->model_weights(), 0);
  const int64_t count = agent.spec.learners().batch_size() / ranks.size();
  Tensors results;
  for (const uint64_t seed : {0, 1, 2}) {
    const agents::Batch batch = agent.MakeBatch(seed);
    batch.loss_mask.slice(0, 5, 9).slice(1, 0, 3).fill_(false);
    if (seed == 1) batch.rows.at("observation/joints").slice(1, 6).fill_(NAN);
    at::set_num_threads(threads);
    results =
        trainer->Update(ShareOf(batch, ranks), nn::SeededNoise(seed, ranks.rank() * count, count))
            .metrics;
    at::set_num_threads(1);
    EXPECT_EQ(results.at("skipped").item<double>(), seed == 1 ? 1 : 0);
  }
  results.merge(Tensors(trainer->state()));
  return results;
}

void ExpectSameUpdates(const std::string& name, const std::vector<std::string>& overrides) {
  SCOPED_TRACE(name + " " + ::testing::PrintToString(overrides));
  TinyAgent agent = SmallMlps(name, overrides);
  const auto train = [&] { return TrainThrice(agent, agent.alone); };
  const Tensors plain = OnPath(Path::kPlain, train);
  for (const Path path : AllPaths()) {
    const Tensors fused = OnPath(path, train);
    ASSERT_EQ(fused.size(), plain.size());
    for (const auto& [key, expected] : plain)
      EXPECT_TRUE(CloseEach(fused.at(key), expected, 2e-4)) << key << " " << PathName(path);
  }
}

TEST(FusedLearnerTest, PpoMakesThePlainUpdatesWithEachActivation) {
  for (const std::string activation : {"rms_silu", "tanh", "relu", "elu"})
    ExpectSameUpdates("ppo", {".network.activation=" + activation});
}

TEST(FusedLearnerTest, PpoMakesThePlainUpdatesWithEachKindOfMinibatch) {
  ExpectSameUpdates("ppo", {".minibatches=1", ".decoupled=false"});
  ExpectSameUpdates("ppo", {".shuffle_steps=false", ".network.frame_stack=2"});
  ExpectSameUpdates("ppo", {".network={head_widths: null, head_layers: 0, previous_inputs: true}"});
}

TEST(FusedLearnerTest, ImpalaMakesThePlainUpdates) { ExpectSameUpdates("impala", {}); }

TEST(FusedLearnerTest, OptionCriticMakesThePlainUpdates) {
  ExpectSameUpdates("option_critic", {".options=3", ".deliberation_cost=0.2", ".value_scale=0.7",
                                      ".termination_scale=0.6", ".choice_entropy_scale=0.05"});
  ExpectSameUpdates("option_critic", {".network.previous_inputs=true", ".acting.uniform=true"});
}

TEST(FusedLearnerTest, ThreadsShareALargeMinibatch) {
  for (TinyAgent agent : {SmallMlps("ppo", {"learners.batch_size=128", ".minibatches=1"}),
                          SmallMlps("option_critic", {"learners.batch_size=128"})}) {
    const Tensors three = TrainThrice(agent, agent.alone, 3);
    for (const auto& [name, expected] : TrainThrice(agent, agent.alone))
      EXPECT_TRUE(CloseEach(three.at(name), expected, 1e-4)) << name;
  }
}

TEST(FusedLearnerTest, TwoRanksComputeTheUpdateOfOne) {
  for (TinyAgent agent : {SmallMlps("ppo", {}), SmallMlps("option_critic", {})}) {
    const auto two = OnRanks(2, [&](nn::Collective& ranks) { return TrainThrice(agent, ranks); });
    const Tensors one = TrainThrice(agent, agent.alone);
    for (const auto& [name, unused] : Tensors(agent.MakeTrainer()->state())) {
      EXPECT_TRUE(two[0].at(name).equal(two[1].at(name))) << name;
      EXPECT_TRUE(CloseEach(two[0].at(name), one.at(name), 1e-4)) << name;
    }
  }
}

TEST(FusedLearnerTest, TheDefaultSettingsTakeTheFusedPaths) {
  for (const std::string name : {"ppo", "impala", "option_critic"}) {
    TinyAgent agent = SmallMlps(name, {});
    agent.spec =
        Must(config::ResolveExperiment({}, {"env.id=CartPole-v1", "agent." + name + "={}"}));
    EXPECT_NE(agent.MakePolicy()->Fuse(), nullptr) << name;
    const agents::Batch batch = agent.MakeBatch(0);
    const int64_t by_layers = nn::fused::CountedOperations();
    agent.MakeTrainer()->Update(batch, agent.Noise());
    EXPECT_EQ(nn::fused::CountedOperations(), by_layers) << name;
  }
}

void ExpectSameActing(const std::vector<std::string>& overrides,
                      const std::string& agent_name = "ppo") {
  SCOPED_TRACE(::testing::PrintToString(overrides));
  constexpr int64_t kCount = 140;  // These are more than one block.
  TinyAgent agent = SmallMlps(agent_name, overrides);
  agent.spec.mutable_learners()->set_batch_size(kCount);
  const agents::Batch batch = agent.MakeBatch(0);
  const auto trainer = agent.MakeTrainer();
  Perturb(trainer->model_weights(), 0);
  trainer->Update(batch, agent.Noise());
  const auto policy = agent.MakePolicy();
  const auto fused = policy->Fuse();
  ASSERT_NE(fused, nullptr);
  Must(nn::Load(nn::ToArrays(trainer->policy_weights()), policy->weights()));

  Tensors plain_state = policy->InitialState({kCount});
  const Tensors fused_state = policy->InitialState({kCount});
  for (int64_t t = 0; t < 4; ++t) {
    Tensors row;
    for (const auto& [name, unused] : BlankRows(agent.spaces, 0))
      row[name] = batch.rows.at(name)[t];
    const ActingMode mode = t == 2 ? ActingMode::kGreedy : ActingMode::kCollect;
    const nn::SeededNoise noise(t, 3, kCount);
    const auto plain =
        OnPath(Path::kPlain, [&] { return policy->Act(row, plain_state, mode, noise); });
    plain_state = plain.state;
    const Tensors columns = nn::ToTensors(fused->Act(nn::ToArrays(row), fused_state, mode, noise));
    ASSERT_EQ(columns.size(), plain.columns.size());
    for (const auto& [name, expected] : plain.columns) {
      EXPECT_EQ(columns.at(name).scalar_type(), expected.scalar_type()) << name;
      EXPECT_TRUE(CloseEach(columns.at(name), expected, 1e-4)) << name;
    }
  }
}

TEST(FusedActorTest, ChoosesAndRecordsWhatThePlainPolicyDoes) {
  ExpectSameActing({});
  ExpectSameActing({".network={normalize_observations: false, activation: tanh}",
                    ".rewards={scale: 3, clip: 2}"});
  ExpectSameActing({".rewards.sign=true"});
  ExpectSameActing({".rewards.normalize=false"});
}

TEST(FusedActorTest, EndsAndChoosesOptionsAsThePlainPolicyDoes) {
  ExpectSameActing({".options=3"}, "option_critic");
}

TEST(FusedActorTest, OtherNetworksAndWaysOfActingHaveNoTwin) {
  for (const char* setting :
       {".network.memory=gru", ".network.layers=1", ".network.frame_stack=2",
        ".network.deviation=state", ".network.previous_inputs=true",
        ".network.image_network=pooled", ".acting.uniform=true", ".acting.record_features=true"}) {
    EXPECT_EQ(SmallMlps("ppo", {setting}).MakePolicy()->Fuse(), nullptr) << setting;
  }
  EXPECT_EQ(OnPath(Path::kPlain, [] { return SmallMlps("ppo", {}).MakePolicy()->Fuse(); }),
            nullptr);
}

}  // namespace
}  // namespace dreamweir::test
