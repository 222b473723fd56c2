// What every agent with a world model must do.
#include "tests/support/world_models.h"

namespace dreamweir::test {
namespace {

class WorldModelTest : public ::testing::TestWithParam<const char*>, protected Subject {
 protected:
  WorldModelTest() : Subject(GetParam()) {}
};
INSTANTIATE_TEST_SUITE_P(, WorldModelTest, ::testing::ValuesIn(kWorldModels),
                         [](const auto& info) { return std::string(info.param); });

TEST_P(WorldModelTest, UpdatesMoveEveryWeightAndFitEveryObservation) {
  const auto trainer = MakeTrainer(alone);
  const Tensors before = nn::Clone(trainer->model_weights());
  const Tensors first = Update(*trainer, 0);
  const agents::Batch batch = MakeBatch(0);
  Tensors last;
  for (int i = 0; i < 100; ++i) last = trainer->Update(batch, nn::SeededNoise(0, 0, 4)).metrics;
  for (const auto& [name, weight] : trainer->model_weights())
    EXPECT_TRUE(!weight.is_floating_point() || !weight.equal(before.at(name))) << name;
  for (const auto& [name, loss] : first) {
    if (!name.starts_with("loss/reconstruction")) continue;
    EXPECT_LT(last.at(name).item<double>(), loss.item<double>()) << name;
  }
}

TEST_P(WorldModelTest, EveryPathGivesTheSameGradients) {
  const auto gradients = [&] {
    const auto trainer = MakeTrainer(alone);
    Tensors results = Update(*trainer, 0);
    for (const auto& [name, weight] : trainer->model_weights()) {
      if (weight.requires_grad()) results[name] = weight.grad();
    }
    return results;
  };
  const Tensors plain = OnPath(nn::fused::Path::kPlain, gradients);
  for (const auto path : AllPaths()) {
    for (const auto& [name, result] : OnPath(path, gradients))
      EXPECT_TRUE(CloseEach(result, plain.at(name), 1e-3)) << name << nn::fused::PathName(path);
  }
}

TEST_P(WorldModelTest, Bfloat16GivesNearlyTheSameLoss) {
  const Subject rounded(GetParam(), {"learners.precision=bfloat16"});
  for (const auto path : {nn::fused::Path::kPlain, nn::fused::Path::kGpuOnHost}) {
    OnPath(path, [&] {
      EXPECT_TRUE(CloseOverall(Update(*rounded.MakeTrainer(alone), 0).at("loss/total"),
                               Update(*MakeTrainer(alone), 0).at("loss/total"), 0.02));
    });
  }
}

TEST_P(WorldModelTest, ResumesBitForBitAndSkipsWhatIsNotFinite) {
  const auto whole = MakeTrainer(alone);
  const auto resumed = MakeTrainer(alone);
  for (const int seed : {0, 1, 2}) Update(*whole, seed);
  Must(nn::Load(nn::ToArrays(whole->state()), resumed->state()));

  // Only the decoder's loss is spoilt, so the actor's and the critic's gradients stay finite.
  const Tensor bias = std::ranges::find_if(resumed->model_weights(), [](const auto& one) {
                        return one.first.starts_with("decoder/");
                      })->second.detach();
  const Tensor sound = bias.clone();
  bias.fill_(NAN);
  EXPECT_EQ(Update(*resumed, 9).at("skipped").item<double>(), 1);
  bias.copy_(sound);

  for (const int seed : {3, 4, 5}) {
    Update(*whole, seed);
    Update(*resumed, seed);
  }
  EXPECT_TRUE(CloseOverall(resumed->state(), whole->state(), 0));
}

TEST_P(WorldModelTest, TwoRanksTrainAsOneDoes) {
  const auto train = [&](nn::Collective& ranks) {
    const auto trainer = MakeTrainer(ranks);
    for (const int seed : {0, 1, 2}) Update(*trainer, seed, ranks);
    return trainer->state();
  };
  const auto states = OnRanks(2, train);
  EXPECT_TRUE(CloseOverall(states[1], states[0], 0));
  for (const auto& [name, tensor] : train(alone))
    EXPECT_TRUE(CloseEach(states[0].at(name), tensor, 1e-3)) << name;
}

TEST_P(WorldModelTest, ItsPredictorDecodesWhatThePolicyBelievesAndGoesOn) {
  const auto trainer = MakeTrainer(alone);
  Update(*trainer, 0);
  const auto policy = agents::MakePolicy(spec, spaces);
  const auto predictor = agents::MakePredictor(spec, spaces, torch::kCPU);
  Must(nn::Load(nn::ToArrays(trainer->policy_weights()), policy->weights()));
  Must(nn::Load(nn::ToArrays(trainer->model_weights()), predictor->weights()));
  Tensors row = MakeBatch(1).rows;
  for (auto& [name, column] : row) column = column[0];
  const c10::InferenceMode inference;
  const nn::SeededNoise noise(0, 0, 4);
  const auto decision =
      policy->Act(row, policy->InitialState({4}), agents::ActingMode::kGreedy, noise);
  const auto now = predictor->Decode(decision.state);
  const auto next = predictor->Decode(predictor->Imagine(decision.state, decision.columns, noise));
  EXPECT_EQ(next.observations.at("front").sizes(), row.at("observation/front").sizes());
  EXPECT_TRUE(next.observations.at("front").equal(next.observations.at("front").clamp(0, 1)));
  EXPECT_EQ(next.reward.sizes(), torch::IntArrayRef{4});
  EXPECT_FALSE(next.latent.equal(now.latent));
}

}  // namespace
}  // namespace dreamweir::test
