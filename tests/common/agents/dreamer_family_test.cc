// Where the members of the Dreamer family differ.
#include "common/agents/dreamer/planner.h"
#include "common/agents/dreamer/training/trainer.h"
#include "tests/support/world_models.h"

namespace dreamweir::test {
namespace {

namespace dreamer = agents::dreamer;

dreamer::Objective Evaluate(dreamer::DreamerTrainer& trainer, const Tensors& rows) {
  const dreamer::Model& model = trainer.model();
  return trainer.Evaluate(
      {{torch::zeros({4, model.recipe.deter}), model.recipe.latents.Zeros(4, torch::kCPU)},
       model.actions.Encode(rows).roll(1, 0),
       rows},
      nn::SeededNoise(0, 0, 4));
}

TEST(DreamerFamilyTest, GradientsThroughTheDynamicsReachTheActorAndNothingElse) {
  for (const std::string name : {"v3_2023", "v2", "v1"}) {
    Subject subject(name);
    dreamer::DreamerTrainer trainer(subject.spec, subject.spaces, torch::kCPU, subject.alone);
    Perturb(trainer.model_weights(), 0);
    Evaluate(trainer, subject.MakeBatch(0).rows).imagined.predictions.reward.sum().backward();
    for (const auto& [key, weight] : trainer.model_weights()) {
      const bool reached = weight.grad().defined() && weight.grad().any().item<bool>();
      EXPECT_EQ(reached, key.starts_with("actor/")) << name << " " << key;
    }
  }
}

TEST(DreamerFamilyTest, APosteriorSeesItsOwnObservationAndTheActionBefore) {
  for (const char* name : {"v3_2023", "v2", "v1", "planet"}) {
    Subject subject(name);
    const auto kl = [&](const char* column, int64_t row) {
      agents::Batch batch = subject.MakeBatch(0);
      batch.rows.at(column::kIsFirst).zero_();
      if (row >= 0) batch.rows.at(column)[row].mul_(0.5);
      return subject.MakeTrainer(subject.alone)
          ->Update(batch, nn::SeededNoise(0, 0, 4))
          .metrics.at("kl")
          .item<double>();
    };
    EXPECT_NE(kl("observation/joints", 4), kl("", -1)) << name;
    EXPECT_NE(kl("action/turn", 3), kl("", -1)) << name;
    EXPECT_EQ(kl("action/turn", 4), kl("", -1)) << name;
  }
}

TEST(DreamerFamilyTest, AnActorsPosteriorIsThatOfTheLearnerAndItsActionIsTheExecutedOne) {
  class Constant final : public nn::Noise {
    Tensor Generate(std::string_view /*name*/, Kind /*kind*/, torch::IntArrayRef leading,
                    int64_t width) const override {
      Shape shape = leading.vec();
      shape.insert(shape.end(), {4, width});
      return torch::full(shape, 0.4);
    }
  } const noise;
  for (const auto& [name, key] : {std::pair{"v1", "dreamer_v1"}, {"planet", "planet"}}) {
    Subject subject(name, {absl::StrCat("agent.", key, ".exploration={noise: 2, epsilon: 1}")});
    const auto policy = agents::MakePolicy(subject.spec, subject.spaces);
    const Tensors rows = subject.MakeBatch(0).rows;
    rows.at(column::kIsFirst)[2][1] = 1;
    std::vector<Tensor> deters;
    Tensors state = policy->InitialState({4});
    for (int64_t t = 0; t < 5; ++t) {
      Tensors row;
      for (const auto& [column, values] : rows) row[column] = values[t];
      const auto decision = policy->Act(row, state, agents::ActingMode::kCollect, noise);
      EXPECT_FALSE(decision.state.at("action").equal(
          policy->Act(row, state, agents::ActingMode::kSample, noise).state.at("action")));
      nn::CopyInto({row.lower_bound("action/"), row.lower_bound("action0")}, decision.columns);
      state = decision.state;
      deters.push_back(state.at("deter"));
    }
    dreamer::DreamerTrainer trainer(subject.spec, subject.spaces, torch::kCPU, subject.alone);
    const dreamer::Sequences sequences{{torch::zeros({4, 10}), torch::zeros({4, 3})},
                                       trainer.model().actions.Encode(rows).roll(1, 0),
                                       rows};
    EXPECT_TRUE(CloseOverall(trainer.Evaluate(sequences, noise).observed.posterior.latent.deter,
                             torch::stack(deters), 1e-3))
        << name;
  }
}

TEST(DreamerFamilyTest, AStateLearnsTheRewardOfArrivingAtIt) {
  Subject subject("planet");
  dreamer::DreamerTrainer trainer(subject.spec, subject.spaces, torch::kCPU, subject.alone);
  const Tensors rows = subject.MakeBatch(0).rows;
  const dreamer::Observed observed = Evaluate(trainer, rows).observed;
  const Tensor errors =
      trainer.model().Reward(observed.posterior.latent) - rows.at(column::kReward);
  EXPECT_TRUE(CloseOverall(observed.reward_loss, errors.square() / 2 + 0.918939));
}

TEST(DreamerFamilyTest, TheContinuationTargetOfV2HasTheDiscountAndThatOf2023HasNot) {
  const auto target = [](const char* name) {
    return dreamer::ContinuationTarget(dreamer::RecipeOf(Subject(name).spec, {}),
                                       torch::tensor({0, 1}));
  };
  EXPECT_TRUE(CloseOverall(target("v2"), torch::tensor({0.999, 0.0}), 1e-6));
  EXPECT_TRUE(CloseOverall(target("v3_2023"), torch::tensor({1.0, 0.0}), 1e-6));
}

TEST(DreamerFamilyTest, ImagesHavePlainSquaredErrorsAndOnlyV3sVectorsASymlog) {
  for (const std::string name : {"v3_2023", "v2"}) {
    Subject subject(name);
    dreamer::DreamerTrainer trainer(subject.spec, subject.spaces, torch::kCPU, subject.alone);
    const Tensors rows = subject.MakeBatch(0).rows;
    const dreamer::Observed observed = Evaluate(trainer, rows).observed;
    const auto expect = [&](const char* key, const Tensor& target) {
      const Tensor squares =
          (observed.reconstructions.at(key).flatten(2) - target.flatten(2)).square();
      EXPECT_TRUE(CloseOverall(observed.reconstruction_losses.at(key),
                               (name == "v2" ? squares / 2 : squares).sum(-1)))
          << name << key;
    };
    const Tensor& joints = rows.at("observation/joints");
    expect("front", rows.at("observation/front") / 255.0);
    expect("joints", name == "v2" ? joints : joints.sign() * joints.abs().log1p());
  }
}

TEST(DreamerFamilyTest, V2sTargetCriticIsCopiedAtItsInterval) {
  Subject subject("v2");
  const auto trainer = subject.MakeTrainer(subject.alone);
  const Tensors& weights = trainer->model_weights();
  for (const int update : {1, 2, 3, 4}) {
    subject.Update(*trainer, update);
    EXPECT_EQ(weights.at("slow_critic/0/weight").equal(weights.at("critic/0/weight")),
              update % 2 == 0);
  }
}

TEST(DreamerFamilyTest, HarmonyWeighsThreeTermsWithKlWeightsThatSumToOne) {
  Subject subject("v3_2023");
  const auto trainer = subject.MakeTrainer(subject.alone);
  trainer->model_weights().at("harmony/reward").detach().fill_(1);
  std::map<std::string, double> terms;
  double expected = 2 * std::log(2) + std::log1p(std::exp(1));
  for (const auto& [name, value] : subject.Update(*trainer, 0)) {
    terms[name] = value.item<double>();
    if (name.starts_with("loss/reconstruction/")) expected += terms[name];
  }
  expected += terms.at("loss/reward") / std::exp(1) +
              (5 * terms.at("loss/dynamics") + terms.at("loss/representation")) / 6 +
              terms.at("loss/continuation") + terms.at("loss/actor") + terms.at("loss/critic");
  EXPECT_NEAR(terms.at("loss/total"), expected, 1e-3);
}

TEST(DreamerFamilyTest, TheKlOfGaussiansIsWhatSamplesEstimate) {
  torch::manual_seed(0);
  const dreamer::Latents latents{{.variables = 3}};
  const Tensor parameters = torch::randn(6);
  const Tensor p = latents.Distribution(parameters);
  const Tensor q = latents.Distribution(torch::randn(6).abs());
  const Tensor samples = latents.Sample(parameters, torch::randn({200'000, 3}));
  const auto log_density = [&](const Tensor& of) {
    return nn::ActionDistribution({{of.select(-1, 0), of.select(-1, 1)}})
        .LogProbability(samples)
        .mean();
  };
  EXPECT_TRUE(CloseOverall(latents.Kl(p, q), log_density(p) - log_density(q), 0.02));
}

TEST(DreamerFamilyTest, BoundedActionsHaveDensitiesAndEntropiesThatFitTheirSamples) {
  torch::manual_seed(0);
  const auto rows = [](double value, int64_t count) { return torch::full({count, 1}, value); };
  for (const auto bounding : {nn::Bounding::kTruncated, nn::Bounding::kSquashed}) {
    const auto policy = [&](int64_t count) {
      return nn::ActionDistribution({{rows(0.6, count), rows(0.7, count)}}, bounding);
    };
    const Tensor grid = torch::linspace(-0.9995, 0.9995, 2000).unsqueeze(-1);
    const Tensor masses = policy(2000).LogProbability(grid).exp() / 1000;
    const Tensor samples = policy(100'000).Sample(torch::randn({100'000, 1}));
    const Tensor entropy = policy(100'000).Entropy(samples);
    EXPECT_NEAR(masses.sum().item<double>(), 1, 0.01);
    EXPECT_LE(samples.abs().max().item<double>(), 1 + 1e-5);
    EXPECT_NEAR(samples.mean().item<double>(), masses.dot(grid.flatten()).item<double>(), 0.01);
    EXPECT_EQ(entropy.sizes(), torch::IntArrayRef{100'000});
    EXPECT_NEAR(entropy.mean().item<double>(), -masses.dot((masses * 1000).log()).item<double>(),
                0.02);
    EXPECT_NEAR(policy(1).Mode().item<double>(),
                bounding == nn::Bounding::kSquashed ? std::tanh(0.6) : 0.6, 1e-6);
  }
}

TEST(DreamerFamilyTest, UnpaddedStagesHavePlanetsShapesAndSeeAllOfASmallImage) {
  Tensors parameters;
  const nn::Scope scope = nn::Scope(parameters, 0).With(nn::Activation::kElu);
  const Spaces spaces{{{"image", {DType::kUint8, {64, 64, 3}}}}};
  EXPECT_EQ(nn::Encoder(scope / "encoder", nn::DoublingStages(32, 4), spaces).size(), 1024);
  const nn::TransposedDecoder decoder(scope, 230, {nn::DoublingStages(32, 4), spaces}, 0);
  EXPECT_THAT(decoder(torch::zeros({1, 1, 230})).sizes(), ElementsAre(1, 1, 64, 64, 3));
  EXPECT_THAT(parameters.at("grid/weight").sizes(), ElementsAre(1024, 5 * 5 * 128));

  const nn::Encoder small(scope / "small", nn::DoublingStages(4, 2),
                          {{{"image", {DType::kUint8, {16, 16, 1}}}}});
  const Tensor images = torch::zeros({1, 2, 16, 16, 1}, torch::kUInt8);
  images[0][1][15][15] = 255;
  const Tensor tokens = small({{"observation/image", images}})[0];
  EXPECT_FALSE(tokens[0].equal(tokens[1]));
}

TEST(PlannerTest, EachEnvironmentGetsTheFirstActionOfItsOwnBestPlan) {
  const nn::ActionCodec codec({.actions = {{"gear", ActionSpace::Discrete(3)},
                                           {"turn", ActionSpace::Continuous({-2}, {2})}}},
                              torch::kCPU);
  const Tensor best = torch::tensor({{0., 0., 1., 0.5}, {1., 0., 0., -0.8}});
  const Tensor later = torch::tensor({0., 1., 0., 0.});
  const auto score = [&](const Tensor& plans, int /*round*/) {
    EXPECT_LE(plans.abs().max().item<double>(), 1);
    return -(plans[0] - best).square().sum(-1) - (plans[1] - later).square().sum(-1);
  };
  const Subject subject("planet",
                        {"agent.planet.planner={iterations: 8, candidates: 300, elites: 30}"});
  EXPECT_TRUE(CloseEach(dreamer::CrossEntropyMethod(subject.spec.agent().planet().planner(), codec,
                                                    score, nn::SeededNoise(0, 0, 2)),
                        best, 0.03));
}

}  // namespace
}  // namespace dreamweir::test
