#include "common/nn/distributions/action_head.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {
namespace {

TEST(ActionCodecTest, EveryKindOfActionSurvivesTheRoundTrip) {
  const nn::ActionCodec codec({.actions = {{"a", ActionSpace::Discrete(3)},
                                           {"b", ActionSpace::MultiDiscrete({2, 4})},
                                           {"c", ActionSpace::MultiBinary(2)},
                                           {"d", ActionSpace::Continuous({0, -4}, {1, 8})}}},
                              torch::kCPU);
  const Tensors actions = {{"action/a", torch::tensor({2})},
                           {"action/b", torch::tensor({{1, 3}})},
                           {"action/c", torch::tensor({{0, 1}})},
                           {"action/d", torch::tensor({{1.0, -1.0}})}};
  const Tensor vector = codec.Encode(actions);
  EXPECT_TRUE(CloseEach(
      vector[0], torch::tensor({0., 0., 1., 0., 1., 0., 0., 0., 1., 1., 0., 0., 1., 1., -0.5}),
      1e-6));
  EXPECT_TRUE(CloseOverall(codec.Decode(vector), actions));
  EXPECT_TRUE(CloseOverall(codec.Decode(9 * vector).at("action/d"), torch::tensor({{1.0, -4.0}})));
}

TEST(ActionDistributionTest, SamplesFollowTheirProbabilities) {
  constexpr int64_t kCount = 20'000;
  const Tensor chances = torch::tensor({0.1, 0.6, 0.3});
  const nn::ActionDistribution policy(
      {{chances.log().expand({kCount, 3})},
       {torch::full({kCount, 1}, 0.5), torch::full({kCount, 1}, 0.2)}});
  const nn::SeededNoise noise(0, 0, kCount);
  const Tensor samples =
      policy.Sample(torch::cat({noise.Generate("a", nn::Noise::Kind::kGumbel, {}, 3),
                                noise.Generate("b", nn::Noise::Kind::kNormal, {}, 1)},
                               -1));
  EXPECT_TRUE(CloseEach(samples.mean(0), torch::tensor({0.1, 0.6, 0.3, 0.5}), 0.015));
  EXPECT_NEAR(samples.select(1, 3).std().item<double>(), 0.2, 0.01);
  EXPECT_NEAR(-policy.LogProbability(samples).mean().item<double>(),
              policy.Entropy()[0].item<double>(), 0.04);
  EXPECT_TRUE(CloseOverall(policy.Sample(torch::zeros({kCount, 4}))[0],
                           torch::tensor({0.0, 1.0, 0.0, 0.5})));
}

}  // namespace
}  // namespace dreamweir::test
