// Every agent keeps to an environment's action mask, in acting and in learning.
#include "common/agents/dreamer/training/trainer.h"
#include "common/agents/runtime/exploration.h"
#include "common/agents/runtime/random_policy.h"
#include "tests/support/model_free.h"
#include "tests/support/world_models.h"

namespace dreamweir::test {
namespace {

int64_t CountIllegal(const Spaces& spaces, const Tensors& rows, const Tensors& actions) {
  const nn::ActionCodec codec(spaces, torch::kCPU);
  return ((codec.Encode(actions) != 0) & ~codec.Legal(rows)).sum().item<int64_t>();
}

// Plays `policy` through the rows of `batch` in each mode.
void ExpectOnlyLegalActions(const agents::Policy& policy, const Spaces& spaces,
                            const agents::Batch& batch) {
  const Tensor& masks = batch.rows.at(column::kActionMask);
  ASSERT_FALSE(masks.all().item<bool>());
  for (const auto mode :
       {agents::ActingMode::kCollect, agents::ActingMode::kSample, agents::ActingMode::kGreedy}) {
    Tensors state = policy.InitialState({masks.size(1)});
    for (int64_t t = 0; t < masks.size(0); ++t) {
      Tensors row;
      for (const auto& [name, blank] : BlankRows(spaces, 1)) row[name] = batch.rows.at(name)[t];
      const auto decision = policy.Act(row, state, mode, nn::SeededNoise(t, 0, masks.size(1)));
      EXPECT_EQ(CountIllegal(spaces, row, decision.columns), 0) << "step " << t;
      state = decision.state;
    }
  }
}

TEST(ActionMaskTest, ModelFreeAgentsTakeOnlyLegalActions) {
  for (const char* name : kModelFreeAgents) {
    if (std::string_view(name) == "sac") continue;  // It has no discrete actions.
    SCOPED_TRACE(name);
    TinyAgent agent(name);
    agent.spaces.has_action_mask = true;
    const agents::Batch batch = agent.MakeBatch(0);
    ExpectOnlyLegalActions(*agent.MakePolicy(), agent.spaces, batch);
    ExpectOnlyLegalActions(*agents::WithRandomActions(agent.MakePolicy(), agent.spaces, 0.5),
                           agent.spaces, batch);
    ExpectOnlyLegalActions(agents::RandomPolicy(agent.spaces), agent.spaces, batch);
    TinyAgent uniform(name, {".acting.uniform=true"});
    uniform.spaces = agent.spaces;
    ExpectOnlyLegalActions(*uniform.MakePolicy(), agent.spaces, batch);
  }
}

TEST(ActionMaskTest, AgentsWithWorldModelsTakeOnlyLegalActions) {
  for (const char* name : kWorldModels) {
    SCOPED_TRACE(name);
    Subject subject(name);
    subject.spaces.has_action_mask = true;
    const auto trainer = subject.MakeTrainer(subject.alone);
    EXPECT_EQ(subject.Update(*trainer, 0).at("skipped").item<double>(), 0);
    const auto policy = agents::MakePolicy(subject.spec, subject.spaces);
    {
      const torch::NoGradGuard no_grad;
      for (const auto& [key, weight] : policy->weights())
        weight.copy_(trainer->policy_weights().at(key));
    }
    ExpectOnlyLegalActions(*policy, subject.spaces, subject.MakeBatch(1));
  }
}

// With one legal action there is nothing to choose, so there is no entropy.
TEST(ActionMaskTest, APolicyGradientIsOverTheLegalActions) {
  for (const char* name : {"ppo", "impala", "option_critic", "a2c"}) {
    TinyAgent agent(name);
    agent.spaces.actions.erase("turn");
    agent.spaces.has_action_mask = true;
    const agents::Batch batch = agent.MakeBatch(0);
    const auto entropy = [&] {
      return agent.MakeTrainer()
          ->Update(batch, agent.Noise())
          .metrics.at("policy_entropy")
          .item<double>();
    };
    EXPECT_GT(entropy(), 0.5) << name;
    batch.rows.at(column::kActionMask)
        .copy_(nn::ActionCodec(agent.spaces, torch::kCPU).Encode(batch.rows));
    EXPECT_EQ(entropy(), 0) << name;
  }
}

TEST(ActionMaskTest, R2d2DoesNotBootstrapFromAnIllegalAction) {
  const auto loss = [](bool is_legal, double value) {
    TinyAgent agent("r2d2", {".dueling=false", ".pixel_control.enabled=false"});
    agent.spaces.actions = {{"gear", ActionSpace::Discrete(3)}};
    agent.spaces.has_action_mask = true;
    const agents::Batch batch = agent.MakeBatch(0);
    batch.rows.at("action/gear").clamp_max_(1);
    batch.rows.at(column::kActionMask).fill_(1).select(-1, 2).fill_(is_legal);
    const auto trainer = agent.MakeTrainer();
    for (const auto& [name, weight] : trainer->model_weights()) {
      if (name.ends_with("advantage/output/bias")) weight.detach()[2].fill_(value);
    }
    return trainer->Update(batch, agent.Noise()).metrics.at("loss/total").item<double>();
  };
  EXPECT_EQ(loss(false, 100), loss(false, 0));
  EXPECT_GT(loss(true, 100), 10 * loss(true, 0));
}

TEST(ActionMaskTest, DreamerLearnsTheMaskAndKeepsToItInImagination) {
  for (const char* name : {"v3_harmony", "v2"}) {
    Subject subject(name);
    subject.spaces.actions = {{"gear", ActionSpace::Discrete(3)}};
    subject.spaces.has_action_mask = true;
    agents::dreamer::DreamerTrainer trainer(subject.spec, subject.spaces, torch::kCPU,
                                            subject.alone);
    const agents::Batch batch = subject.MakeBatch(0);
    batch.rows.at(column::kActionMask).fill_(1).select(-1, 1).zero_();
    for (int i = 0; i < 40; ++i) trainer.Update(batch, nn::SeededNoise(i, 0, 4));

    const agents::dreamer::Model& model = trainer.model();
    const nn::Latent starts{
        torch::zeros({5, 4, model.recipe.deter}),
        torch::stack(std::vector(5, model.recipe.latents.Zeros(4, torch::kCPU)))};
    const Tensor taken =
        agents::dreamer::Imagine(model, starts, nn::SeededNoise(0, 0, 4)).actions.sum(0);
    EXPECT_EQ(taken[1].item<double>(), 0) << name;
    EXPECT_GT(taken.sum().item<double>(), 0) << name;
  }
}

}  // namespace
}  // namespace dreamweir::test
