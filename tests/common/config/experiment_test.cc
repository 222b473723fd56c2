#include "common/config/experiment.h"

#include "common/config/checks/validation.h"
#include "common/config/schema/reference.h"
#include "common/config/stored/resuming.h"
#include "common/config/yaml/writer.h"
#include "common/envs/builtin/registry.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

constexpr char kSmallest[] = "env: {id: CartPole-v1}\nagent: {dreamer_v3: {size: 1m}}\n";

absl::StatusOr<v1::ExperimentSpec> Load(const std::string& text,
                                        const std::vector<std::string>& overrides = {}) {
  const TemporaryDirectory directory;
  Must(WriteFileAtomically(directory / "run.yaml", text));
  return config::LoadExperiment(directory / "run.yaml", overrides, envs::CheckWithBuiltInEnv);
}

absl::StatusOr<v1::ExperimentSpec> LoadWith(const std::string& lines) {
  return Load(kSmallest + lines);
}

TEST(ExperimentTest, DefaultsGiveWayToThePresetThenTheFileThenOverrides) {
  const auto spec =
      Must(Load("env: {id: CartPole-v1}\nagent: {dreamer_v3: {size: 1m, deter: 64, width: 8}}\n",
                {"agent.dreamer_v3.width=16"}));
  const v1::DreamerV3Spec& agent = spec.agent().dreamer_v3();
  EXPECT_EQ(agent.latents(), 32);
  EXPECT_EQ(agent.classes(), 4);
  EXPECT_EQ(agent.deter(), 64);
  EXPECT_EQ(agent.width(), 16);
}

TEST(ExperimentTest, NullUnsetsAKey) {
  const auto spec = Must(Load(absl::StrCat(kSmallest, "stop: {env_steps: 5}\nseed: 3"),
                              {"stop.env_steps=null", "seed=null"}));
  EXPECT_FALSE(spec.stop().has_env_steps());
  EXPECT_EQ(spec.seed(), 0);
}

TEST(ExperimentTest, SizesTakeUnitsAndCountsTakeExponents) {
  const auto spec =
      Must(LoadWith("replay: {capacity: 1.5GiB, ratio: unlimited}\nstop: {env_steps: 1e6}"));
  EXPECT_EQ(spec.replay().capacity(), int64_t{3} << 29);
  EXPECT_TRUE(std::isinf(spec.replay().ratio()));
  EXPECT_EQ(spec.stop().env_steps(), 1'000'000);
}

TEST(ExperimentTest, AnyLineEndingWillDo) {
  EXPECT_EQ(Must(LoadWith("name: a\r\nstop:\r  updates: 7\r")).stop().updates(), 7);
}

TEST(ExperimentTest, AMistypedKeyGivesItsLineAndTheNearestKey) {
  EXPECT_THAT(
      LoadWith("replay:\n  capcity: 1GiB"),
      IsRefused("run.yaml:4: replay.capcity is not a setting; did you mean replay.capacity?"));
  EXPECT_THAT(config::ResolveExperiment({}, {"env.id=CartPole-v1", "agent.ppo.learning_rate=1"}),
              IsRefused("did you mean agent.ppo.optimizer.learning_rate?"));
  EXPECT_THAT(Load(kSmallest, {"actor.count=2"}), IsRefused("did you mean actors?"));
}

TEST(ExperimentTest, BadValuesAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"actors: {count: two}", "actors.count"},
      {"actors: {count: 1.5}", "actors.count"},
      {"actors: {count: 0}", "run.yaml:3: actors.count must be at least 1, unless"},
      {"actors: {count: 99999999999}", "actors.count"},
      {"actors: 3", "actors"},
      {"seed: [1]", "seed"},
      {"seed: 1\nseed: 2", "seed"},
      {"name: ../up", "name"},
      {"replay: {ratio: .nan}", "replay.ratio"},
      {"replay: {capacity: 64KiB}", "replay.capacity"},
      {"replay: {shards: 9}", "replay.shards"},
      {"learners: {count: 3}", "learners.count must divide learners.batch_size"},
      {"learners: {device: tpu}", "learners.device"},
      {"stop: {env_steps: 5", "run.yaml"},
      {"stop:\n\tenv_steps: 5", "run.yaml:4: YAML is indented with spaces"},
      {"seed:\u00a01", "run.yaml:3: a no-break space"},
      {"```", "run.yaml:3: a Markdown fence"},
  };
  for (const auto& [lines, words] : cases) EXPECT_THAT(LoadWith(lines), IsRefused(words)) << lines;
  EXPECT_THAT(Load(""), IsRefused("run.yaml"));
  EXPECT_THAT(Load("seed: 1"), IsRefused("env.id"));
  EXPECT_THAT(Load(kSmallest, {"seed"}), IsRefused("seed"));
  EXPECT_THAT(Load(kSmallest, {"env.id=Cartpole-v1"}), IsRefused("CartPole-v1?"));
  EXPECT_THAT(Load(kSmallest, {"env.id=Catch-v0", "env.kwargs.sise=16"}),
              IsRefused("env.kwargs.sise"));
}

TEST(ExperimentTest, WhatIsPrintedReadsBackTheSame) {
  const auto spec = Must(Load(kSmallest, {"env.id=Catch-v0", "env.kwargs.size=16", "name='123'",
                                          "replay.ratio=unlimited"}));
  for (const std::string& text : {config::ToYaml(spec), config::ToJson(spec)}) {
    EXPECT_EQ(Must(Load(text)).DebugString(), spec.DebugString());
  }
}

TEST(ExperimentTest, ResumeMayChangeLimitsButNotTheModel) {
  EXPECT_TRUE(
      config::CheckResumable(TinySpec(), TinySpec({"stop.updates=5", "actors.count=3"})).ok());
  EXPECT_THAT(config::CheckResumable(TinySpec(), TinySpec({"agent.dreamer_v3.width=8"})),
              IsRefused("agent.dreamer_v3.width cannot change"));
  EXPECT_THAT(config::CheckResumable(TinySpec({"env.kwargs.size=8"}), TinySpec()),
              IsRefused("env.kwargs"));
}

TEST(ExperimentTest, EveryShippedExperimentIsValid) {
  int count = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(SourceDirectory() / "configs")) {
    if (entry.path().extension() != ".yaml") continue;
    // The suites' environments are left to the Python tests.
    const bool built_in = entry.path().parent_path().filename() != "suites";
    EXPECT_EQ(
        config::LoadExperiment(entry.path(), {}, built_in ? envs::CheckWithBuiltInEnv : nullptr)
            .status(),
        absl::OkStatus());
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(ExperimentTest, TheReferencePageIsUpToDate) {
  EXPECT_TRUE(Must(ReadFile(SourceDirectory() / "docs/configuration.md")) ==
              config::ReferencePage())
      << "run make docs";
}

v1::ExperimentSpec WithKwargs(const std::string& kwargs,
                              const std::vector<std::string>& overrides = {}) {
  return Must(
      config::ParseExperiment("agent: ppo\nenv: {id: any, kwargs: " + kwargs + "}", "", overrides));
}

TEST(ExperimentTest, KwargsAreStoredAsTheyWereTyped) {
  const auto spec = WithKwargs(
      "{a: 9007199254740993, b: null, c: 2.0, d: [-340282366920938463463374607431768211457, 1e3, "
      "0.1], "
      "e: {f: null}, g: '7', gone: 1}",
      {"env.kwargs.gone=null", "env.kwargs={h: null}"});
  constexpr char kTyped[] = R"({"a":9007199254740993,"b":null,"c":2.0,)"
                            R"("d":[-340282366920938463463374607431768211457,1000,0.1],)"
                            R"("e":{"f":null},"g":"7","h":null})";
  for (const std::string& text : {config::ToYaml(spec), config::ToJson(spec)}) {
    EXPECT_THAT(text, HasSubstr(kTyped));
    EXPECT_EQ(config::ToYaml(Must(config::ParseStoredExperiment(text, ""))), config::ToYaml(spec));
  }
  EXPECT_THAT(config::ToYaml(WithKwargs("{b: null, c: 2.0}", {"settings_version=1"})),
              HasSubstr(R"(kwargs: {"c":2})"));
}

TEST(ExperimentTest, AClustersValuesStayText) {
  const auto spec =
      Must(LoadWith("cluster: {env: {A: 3.10, B: 0022, C: 8, D: on}, volumes: {/a: {claim: 1e3, "
                    "read_only: no}}}"));
  EXPECT_THAT(config::ToYaml(spec), AllOf(HasSubstr(R"({"A":"3.10","B":"0022","C":8,"D":"on"})"),
                                          HasSubstr(R"({"claim":"1e3","read_only":false})")));
}

TEST(ExperimentTest, WhatAliasesMakeLargeCanBeReadBack) {
  const std::string text = "&text " + std::string(300'000, 'x');
  const std::string stored = config::ToYaml(WithKwargs("{a: [" + text + ", *text, *text, *text]}"));
  EXPECT_GT(stored.size(), 1 << 20);
  Must(config::ParseStoredExperiment(stored, ""));
}

TEST(ExperimentTest, AnOverrideIsNoDeeperThanAFile) {
  std::string key = "env.kwargs";
  for (int i = 0; i < 6000; ++i) key += ".a";
  EXPECT_THAT(Load(kSmallest, {key + "=1"}), IsRefused("more than 32 levels deep"));
}

TEST(ExperimentTest, ANameMayHaveAnyLettersButNothingThatHides) {
  for (const char* name : {"exp\u00e9rience", "\u5b9f\u9a13-1"}) Must(config::CheckName(name));
  for (const char* name : {"a/b", ".a", "a b", "a\u00a0b", "a\u200bb", "a\xff"})
    EXPECT_THAT(config::CheckName(name), IsRefused("name must be")) << name;
}

}  // namespace
}  // namespace dreamweir::test
