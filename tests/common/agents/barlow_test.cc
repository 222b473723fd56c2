// R2-Dreamer's loss, in place of a decoder's.
#include "common/agents/dreamer/training/representation.h"
#include "tests/support/dreamer.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {
namespace {

TEST(BarlowTest, TheLossAndItsGradientSpanTheCountedRowsOfAllRanks) {
  torch::manual_seed(0);
  const Tensor all = torch::randn({12, 5}) * 3 + 2;
  const Tensor targets = all + torch::randn({12, 5}) * 2;
  const Tensor mask = (torch::arange(12) > 1).to(torch::kFloat32).unsqueeze(1);

  const Tensor whole = all.clone().requires_grad_();
  const auto standardize = [](const Tensor& x) {
    return (x - x.mean(0)) / x.std(0, /*unbiased=*/true);
  };
  const Tensor correlations =
      standardize(whole.slice(0, 2)).t().mm(standardize(targets.slice(0, 2))) / 10;
  const Tensor expected =
      ((correlations - torch::eye(5)).square() * (0.1 + 0.9 * torch::eye(5))).sum();
  expected.backward();

  for (const int count : {1, 3}) {
    const auto gradients = OnRanks(count, [&](nn::Collective& ranks) {
      const auto share = [&](const Tensor& x) { return x.chunk(count)[ranks.rank()]; };
      const Tensor own = share(all).clone().requires_grad_();
      const Tensor loss =
          agents::dreamer::BarlowTwinsLoss(own, share(targets), share(mask), 0.1, ranks);
      EXPECT_NEAR(loss.item<double>(), expected.item<double>(), 1e-5);
      loss.backward();
      return own.grad() / count;
    });
    EXPECT_TRUE(CloseOverall(torch::cat(gradients), whole.grad()));
  }
}

TEST(BarlowTest, AProbeDecodesAndGivesTheModelNoGradient) {
  const auto update = [](bool probe) {
    const v1::ExperimentSpec spec =
        TinySpec({"agent.dreamer_v3.representation=barlow",
                  absl::StrCat("agent.dreamer_v3.barlow.probe=", probe ? "true" : "false")});
    nn::Collective alone;
    const auto trainer = agents::MakeTrainer(spec, RichSpaces(), torch::kCPU, alone);
    Tensors results =
        trainer->Update(RichBatch(spec, 0), nn::SeededNoise(0, 0, spec.learners().batch_size()))
            .metrics;
    for (const auto& [name, weight] : trainer->model_weights()) {
      if (weight.requires_grad()) results["gradient/" + name] = weight.grad();
    }
    return results;
  };
  const Tensors bare = update(false), probed = update(true);
  EXPECT_GT(bare.at("gradient/projector/weight").abs().sum().item<double>(), 0);
  EXPECT_FALSE(bare.contains("loss/reconstruction/front"));
  EXPECT_TRUE(probed.contains("loss/reconstruction/front"));
  for (const auto& [name, gradient] : bare) {
    EXPECT_FALSE(name.starts_with("gradient/decoder")) << name;
    if (name.starts_with("gradient/")) EXPECT_TRUE(CloseOverall(probed.at(name), gradient)) << name;
  }
}

}  // namespace
}  // namespace dreamweir::test
