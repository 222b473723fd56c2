#include "common/envs/builtin/registry.h"
#include "common/envs/builtin/simulation.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {
namespace {

// One entry for each action, under the file's names.
std::map<std::string, std::vector<Tensor>> Replay(const Json& inputs) {
  v1::EnvSpec spec;
  spec.set_id(inputs.at("env").get<std::string>());
  spec.set_max_episode_steps(inputs.at("max_episode_steps"));
  const auto made = Must(envs::MakeBuiltInEnv(spec, 1, 0));
  auto& env = dynamic_cast<envs::SimulatedEnv&>(*made);
  Must(env.Reset());
  env.state(0) = inputs.at("initial_state").get<std::vector<double>>();

  const ArrayType type = env.spaces().actions.at("action").type;
  std::map<std::string, std::vector<Tensor>> steps;
  for (const Json& action : inputs.at("actions")) {
    const Tensor column = ToTensor(action, nn::ToScalarType(type.dtype)).view(type.Times(1).shape);
    const Tensors row =
        nn::ToTensors(Must(env.Step(nn::ToArrays({{column::Action("action"), column}}))));
    steps["state"].push_back(torch::tensor(env.state(0), torch::kFloat64));
    steps["observation"].push_back(row.at(column::Observation("state"))[0]);
    steps["reward"].push_back(row.at(column::kReward)[0]);
    steps["terminated"].push_back(row.at(column::kIsTerminal)[0]);
    steps["ended"].push_back(row.at(column::kIsLast)[0]);
  }
  return steps;
}

TEST(ClassicControlReference, FollowsGymnasium) {
  const Json cases = ReadReference("classic_control").at("cases");
  ASSERT_FALSE(cases.empty());
  for (const Json& one : cases) {
    SCOPED_TRACE(one.at("name").get<std::string>());
    const Json& expected = one.at("expected");
    const auto steps = Replay(one.at("inputs"));
    for (const char* key : {"state", "observation", "reward", "terminated"}) {
      EXPECT_TRUE(CloseEach(torch::stack(steps.at(key)), ToTensor(expected.at(key)), 1e-5)) << key;
    }
    const Tensor ended =
        ToTensor(expected.at("terminated")).maximum(ToTensor(expected.at("truncated")));
    EXPECT_TRUE(CloseEach(torch::stack(steps.at("ended")), ended, 0));
  }
}

}  // namespace
}  // namespace dreamweir::test
