// Holds SAC's loss and gradients to a plain statement of its equations, which takes one step at a
// time and shares no code with the agent.
#include <numbers>

#include "common/config/command_line.h"
#include "common/envs/builtin/registry.h"
#include "tests/support/model_free.h"

namespace dreamweir::test {
namespace {

class SacEquations {
 public:
  SacEquations(const v1::SacSpec& spec, const Tensors& weights) : spec_(spec) {
    for (const auto& [name, weight] : weights)
      weights_[name] = weight.detach().to(torch::kFloat64).requires_grad_();
  }

  const Tensors& weights() const { return weights_; }

  // Returns the loss of the step in row `t` of one sequence, whose columns are [rows, ...].
  Tensor Loss(const Tensors& rows, int64_t t, const Tensor& noise, const Tensor& next_noise) const {
    const auto observation = [&](int64_t row) {
      const Tensor x = rows.at("observation/state")[row].to(torch::kFloat64);
      return x.sign() * x.abs().log1p();
    };
    double returns = 0, discount = 1;
    int64_t end = t;
    while (end < t + spec_.n_steps() && !rows.at("is_last")[end].item<bool>()) {
      returns += discount * rows.at("reward")[++end].item<double>();
      discount *= rows.at("is_terminal")[end].item<bool>() ? 0 : spec_.discount();
    }
    const Tensor temperature = weights_.at("log_temperature").exp()[0];
    const auto [next_action, next_log_probability] = Sample(observation(end), next_noise);
    const Tensor next = torch::cat({observation(end), next_action});
    const Tensor first = Network("frozen/critic/0", next),
                 second = Network("frozen/critic/1", next);
    const Tensor lower = (Mean(first) <= Mean(second)).item<bool>() ? first : second;
    const Tensor outcomes = returns + discount * ((spec_.bins() == 1 ? lower : Atoms()) -
                                                  temperature * next_log_probability);

    Tensor loss = torch::zeros({}, torch::kFloat64);
    const Tensor taken = torch::cat({observation(t), rows.at("action/action")[t] / 2});
    for (const char* critic : {"critic/0", "critic/1"})
      loss = loss + CriticLoss(Network(critic, taken), outcomes.detach(), lower.detach());
    const auto [action, log_probability] = Sample(observation(t), noise);
    const Tensor chosen = torch::cat({observation(t), action});
    const Tensor value =
        Mean(Network("critic/0", chosen, true)).minimum(Mean(Network("critic/1", chosen, true)));
    const double target_entropy = std::log(2 * std::numbers::pi * std::numbers::e * 0.15 * 0.15);
    return loss + temperature.detach() * log_probability - value +
           temperature * (-log_probability.detach() - target_entropy);
  }

 private:
  Tensor Atoms() const { return torch::linspace(-5, 5, spec_.bins(), torch::kFloat64); }
  Tensor Mean(const Tensor& output) const {
    return spec_.bins() == 1 ? output[0] : output.softmax(0).dot(Atoms());
  }

  // The projection is equation 7 of Bellemare, Dabney and Munos (2017).
  Tensor CriticLoss(const Tensor& output, const Tensor& outcomes, const Tensor& logits) const {
    if (spec_.bins() == 1) return (output - outcomes).square().sum() / 2;
    const Tensor distances = (outcomes.clamp(-5, 5).unsqueeze(0) - Atoms().unsqueeze(1)).abs();
    const Tensor target =
        (1 - distances / (10.0 / (spec_.bins() - 1))).clamp(0, 1).mv(logits.softmax(0));
    return -target.dot(output.log_softmax(0));
  }

  std::pair<Tensor, Tensor> Sample(const Tensor& observation, const Tensor& noise) const {
    const std::vector<Tensor> halves = Network("actor", observation).chunk(2);
    const Tensor deviation = (-5 + 7 * (halves[1] + std::log(2.5)).sigmoid()).exp();
    const Tensor draw = halves[0] + deviation * noise;
    const Tensor density = (-((draw - halves[0]) / deviation).square() / 2).exp() /
                           (deviation * std::sqrt(2 * std::numbers::pi));
    return {draw.tanh(), (density * draw.cosh().square()).log().sum()};
  }

  Tensor Network(const std::string& name, Tensor x, bool is_fixed = false) const {
    const auto get = [&](const std::string& part) {
      const Tensor& weight = weights_.at(name + "/" + part);
      return is_fixed ? weight.detach() : weight;
    };
    const auto linear = [&](const std::string& layer, const Tensor& in) {
      return in.matmul(get(layer + "/weight")) + get(layer + "/bias");
    };
    const auto normed = [&](const std::string& layer, const Tensor& in) {
      return torch::silu(in / (in.square().mean() + 1e-6).sqrt() * get(layer + "/scale"));
    };
    if (spec_.blocks() == 0) return linear("output", linear("1", linear("0", x).relu()).relu());
    x = linear("embedding", x);
    for (int block = 0; block < spec_.blocks(); ++block) {
      const std::string in = absl::StrCat("block/", block, "/0"),
                        out = absl::StrCat("block/", block, "/1");
      x = x + normed(out, linear(out, normed(in, linear(in, x))));
    }
    return linear("output", normed("norm", x + get("norm/bias")));
  }

  v1::SacSpec spec_;
  Tensors weights_;
};

TinyAgent VectorSac(const std::vector<std::string>& settings) {
  TinyAgent agent("sac");
  std::vector<std::string> all = {"env.id=Pendulum-v1", "agent.sac.network.width=19",
                                  "learners={batch_size: 5, sequence_length: 3}"};
  all.insert(all.end(), settings.begin(), settings.end());
  agent.spec = Must(config::ResolveExperiment({}, all));
  agent.spaces = {.observations = {{"state", {DType::kFloat32, {4}}}},
                  .actions = {{"action", ActionSpace::Continuous({-2, -2}, {2, 2})}}};
  return agent;
}

void ExpectSacFollowsItsEquations(const std::string& setting) {
  TinyAgent agent =
      VectorSac({setting, "agent.sac={rewards: {normalize: false}, initial_temperature: 0.3}",
                 "agent.sac.network.normalize_observations=false"});
  const agents::Batch batch = agent.MakeBatch(0);
  for (const char* flag : {"is_last", "is_terminal"}) batch.rows.at(flag).zero_();
  batch.rows.at("is_last")[3].slice(0, 0, 2).fill_(1);  // One terminates, and one is cut.
  batch.rows.at("is_terminal")[3][0].fill_(1);
  batch.rows.at("reward").mul_(3);
  const auto trainer = agent.MakeTrainer();
  int seed = 0;  // The targets must differ from the critics.
  for (const auto& [name, weight] : trainer->model_weights()) Perturb({{name, weight}}, seed++);

  const SacEquations equations(agent.spec.agent().sac(), trainer->model_weights());
  const auto noise = [&](const char* name) {
    return agent.Noise().Generate(name, nn::Noise::Kind::kNormal, {3}, 2);
  };
  std::vector<Tensor> losses;
  for (int64_t sequence = 0; sequence < 5; ++sequence) {
    Tensors rows;
    for (const auto& [name, column] : batch.rows)
      rows[name] = column.select(1, sequence).slice(0, trainer->lead_rows());
    for (int64_t t = 0; t < 3; ++t) {
      if (!rows.at("is_last")[t].item<bool>())
        losses.push_back(equations.Loss(rows, t, noise("action")[t][sequence],
                                        noise("next_action")[t][sequence]));
    }
  }
  const Tensor expected = torch::stack(losses).mean();
  expected.backward();

  EXPECT_NEAR(trainer->Update(batch, agent.Noise()).metrics.at("loss/total").item<double>(),
              expected.item<double>(), 1e-4);
  for (const auto& [name, weight] : trainer->model_weights()) {
    if (!weight.requires_grad()) continue;
    EXPECT_TRUE(
        CloseOverall(weight.grad().to(torch::kFloat64), equations.weights().at(name).grad(), 1e-4))
        << name;
  }
}

TEST(SacTest, ItsLossAndGradientsAreThoseOfItsEquations) {
  for (const char* setting :
       {"agent.sac={blocks: 2, bins: 21}",
        "agent.sac={bins: 1, network: {head_widths: [17, 9], activation: relu}}"}) {
    SCOPED_TRACE(setting);
    for (const nn::fused::Path path : AllPaths())
      OnPath(path, [&] { ExpectSacFollowsItsEquations(setting); });
  }
}

TEST(SacTest, WeightsKeepUnitLengthTargetsFollowAndANaNChangesNothing) {
  TinyAgent agent = VectorSac({"agent.sac={target_rate: 0.25, optimizer: {learning_rate: 0.1}}"});
  const auto trainer = agent.MakeTrainer();
  const Tensors before = nn::Clone(trainer->state());
  const agents::Batch spoilt = agent.MakeBatch(0);
  spoilt.rows.at("reward")[2][0].fill_(NAN);
  EXPECT_EQ(trainer->Update(spoilt, agent.Noise()).metrics.at("skipped").item<double>(), 1);
  EXPECT_TRUE(CloseOverall(trainer->state(), before, 0));

  trainer->Update(agent.MakeBatch(0), agent.Noise());
  const std::string name = "critic/1/block/0/1/weight";
  const Tensor& weight = trainer->state().at(name);
  EXPECT_TRUE(CloseEach(weight.square().sum(0), torch::ones(19), 1e-5));
  EXPECT_TRUE(CloseEach(trainer->state().at("frozen/" + name),
                        0.75 * before.at(name) + 0.25 * weight, 1e-6));
  EXPECT_GT(trainer->state().at("largest_return").item<double>(), 0);
}

TEST(SacTest, WhatItCannotDoIsRefused) {
  const auto load = [](const std::string& env, const std::string& setting) {
    return config::LoadFromCommandLine("", {"env.id=" + env, setting}, envs::CheckWithBuiltInEnv);
  };
  EXPECT_THAT(load("CartPole-v1", "agent=sac"), IsRefused("needs continuous actions"));
  EXPECT_THAT(load("Pendulum-v1", "agent.sac.network.memory=gru"), IsRefused("is not for sac"));
}

}  // namespace
}  // namespace dreamweir::test
