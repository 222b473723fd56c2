#include "common/config/agent_rules.h"
#include "common/config/checks/validation.h"
#include "common/config/experiment.h"
#include "common/envs/builtin/registry.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

absl::StatusOr<v1::ExperimentSpec> Resolve(const std::string& env,
                                           std::vector<std::string> overrides) {
  overrides.push_back("env.id=" + env);
  return config::ResolveExperiment({}, overrides, envs::CheckWithBuiltInEnv);
}

TEST(AgentConfigTest, AnAgentsPresetLiesBetweenTheDefaultsAndTheUsersValues) {
  const auto spec =
      Must(Resolve("CartPole-v1", {"agent.r2d2.optimizer.eps=0.5", "learners.batch_size=4"}));
  EXPECT_EQ(spec.replay().selector(), "prioritized");
  EXPECT_EQ(spec.learners().batch_size(), 4);
  EXPECT_EQ(spec.learners().sequence_length(), 32);
  EXPECT_EQ(spec.agent().r2d2().optimizer().eps(), 0.5);
  EXPECT_EQ(spec.agent().r2d2().optimizer().learning_rate(), 1e-3);
  EXPECT_EQ(spec.agent().r2d2().optimizer().beta1(), 0.9);
}

TEST(AgentConfigTest, EveryAgentsDefaultsAreValid) {
  for (int i = 0; i < v1::AgentSpec::descriptor()->field_count(); ++i) {
    const auto name = v1::AgentSpec::descriptor()->field(i)->name();
    const char* const env = name == "sac" ? "Pendulum-v1" : "Catch-v0";
    EXPECT_EQ(Resolve(env, {absl::StrCat("agent.", name, "={}")}).status(), absl::OkStatus());
  }
}

TEST(AgentConfigTest, TheRegistryDoesNotGuessTheRulesOfAnUnknownName) {
  EXPECT_THROW(config::RulesOfAgent("muzero"), std::logic_error);
  EXPECT_THROW(config::RulesOfModel("ppo"), std::logic_error);
}

TEST(AgentConfigTest, TheManualShowsTheExampleAgentAsItIsCompiled) {
  const auto text = [](const char* file) { return Must(ReadFile(SourceDirectory() / file)); };
  const std::string manual = text("docs/extending.md");
  EXPECT_THAT(manual, HasSubstr(text("common/agents/a2c/agent.cc")));
  EXPECT_THAT(manual, HasSubstr("DW_AGENT(a2c, a2c, model_free)"));
  EXPECT_THAT(text("common/agents/registry.def"), HasSubstr("DW_AGENT(a2c, a2c, model_free)"));
}

TEST(AgentConfigTest, WhatAnAgentCannotServeIsRefusedByName) {
  EXPECT_THAT(Resolve("Pendulum-v1", {"agent.r2d2={}"}),
              IsRefused("agent.r2d2 needs discrete actions, but \"action\" of Pendulum-v1"));
  EXPECT_THAT(config::CheckFitsSpaces(Must(Resolve("CartPole-v1", {"agent.r2d2={}"})),
                                      {.actions = {{"keys", ActionSpace::MultiBinary(70)}}}),
              IsRefused("agent.r2d2 values each combination of actions, up to 4096"));
  EXPECT_THAT(Resolve("CartPole-v1", {"agent.impala.pixel_control.enabled=true"}),
              IsRefused("agent.impala.pixel_control needs an image"));
  EXPECT_THAT(Resolve("Catch-v0", {"agent.ppo.pixel_control={enabled: true, crop: 36}"}),
              IsRefused("agent.ppo.pixel_control.crop must be a multiple of cell (4) within"));
  EXPECT_THAT(Resolve("CartPole-v1", {"agent.ppo={}", "replay.selector=uniform"}),
              IsRefused("replay.selector must be queue for ppo"));
  EXPECT_THAT(Resolve("CartPole-v1",
                      {"agent.ppo={minibatches: 16, shuffle_steps: false}", "learners.count=2"}),
              IsRefused("agent.ppo.minibatches must divide the sequences of a rank (8"));
  EXPECT_THAT(Resolve("CartPole-v1", {"agent.ppo.minibatches=3"}),
              IsRefused("agent.ppo.minibatches must divide the steps of a rank"));
  EXPECT_THAT(Resolve("Catch-v0", {"agent.ppo.network.image_network=nature"}),
              IsRefused("nature needs images of at least 36 pixels a side, but Catch-v0 has 32"));
  EXPECT_THAT(Resolve("CartPole-v1", {"agent.ppo={}", "agent.impala={}"}),
              IsRefused("agent.impala is a second agent, beside ppo"));
}

}  // namespace
}  // namespace dreamweir::test
