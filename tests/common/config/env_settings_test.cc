#include "common/config/env_settings.h"

#include "common/config/experiment.h"
#include "common/config/schema/free_form.h"
#include "common/config/yaml/writer.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

absl::StatusOr<v1::ExperimentSpec> ParseEnv(const std::string& lines) {
  return config::ParseExperiment("agent: ppo\nenv:\n  id: python:sim:make\n" + lines, "run.yaml");
}

// Also checks that the stored settings give the same.
std::string KwargsOf(const std::string& value) {
  const v1::ExperimentSpec spec = Must(ParseEnv("  kwargs:\n    x: " + value));
  EXPECT_EQ(config::ToJson(Must(config::ParseExperiment(config::ToYaml(spec), "stored"))),
            config::ToJson(spec));
  return config::FormatFreeForm(spec.env().kwargs());
}

TEST(EnvSettingsTest, ATupleMayBeTypedOrTagged) {
  for (const char* text : {"(1, 2)", "(1,2,)", "!tuple [1, 2]", "!!python/tuple [1, 2]"})
    EXPECT_EQ(KwargsOf(text), R"({"x":{"$tuple":[1,2]}})") << text;
  EXPECT_EQ(KwargsOf("((1,), 'a)')"), R"-({"x":{"$tuple":[{"$tuple":[1]},"a)"]}})-");
  EXPECT_EQ(KwargsOf("'(1, 2)'"), R"-({"x":"(1, 2)"})-");
  EXPECT_EQ(KwargsOf("[1, 2]"), R"({"x":[1,2]})");
  EXPECT_THAT(ParseEnv("  kwargs: {x: (1, 2)}"), IsRefused("write !tuple [1, 2]"));
}

TEST(EnvSettingsTest, WrappersKeepTheirOrderAndTheirArguments) {
  const auto spec = Must(ParseEnv("  wrappers:\n  - b:B\n  - a:A: {shape: !tuple [8, 8]}\n"));
  EXPECT_EQ(config::FormatFreeForm(spec.env().wrappers()),
            R"(["b:B",{"a:A":{"shape":{"$tuple":[8,8]}}}])");
  for (const char* bad : {"[ClipAction]", "[3]", "[{'a:A': 1}]", "[{'a:A': {}, 'b:B': {}}]"})
    EXPECT_THAT(ParseEnv(absl::StrCat("  wrappers: ", bad)),
                IsRefused("must be a list of MODULE:CLASS"))
        << bad;
}

TEST(EnvSettingsTest, AnEvaluationChangesOnlyWhatItNames) {
  const auto spec = Must(ParseEnv(R"(  action_repeat: 4
  observations: [a, b]
  wrappers: ['a:A']
  kwargs: {size: 3, level: easy}
evaluation:
  env: {kwargs: {level: hard}, wrappers: [], observations: [b]}
)"));
  for (const auto& one : {spec, Must(config::ParseExperiment(config::ToYaml(spec), "stored"))}) {
    const v1::EnvSpec env = config::EvaluationEnvOf(one);
    EXPECT_EQ(env.id(), "python:sim:make");
    EXPECT_EQ(env.action_repeat(), 4);
    EXPECT_EQ(config::FormatFreeForm(env.kwargs()), R"({"level":"hard","size":3})");
    EXPECT_THAT(env.wrappers().values(), IsEmpty());
    EXPECT_THAT(env.observations(), ElementsAre("b"));
  }
}

TEST(EnvSettingsTest, TheInterpreterIsNoPartOfTheTask) {
  const auto task = [](const std::string& lines) {
    return config::DescribeTask(Must(ParseEnv(lines)).env());
  };
  EXPECT_EQ(task("  python: other"), task(""));
  EXPECT_NE(task("  kwargs: {level: hard}"), task(""));
}

}  // namespace
}  // namespace dreamweir::test
