#include "common/rl/normalizer.h"

#include "tests/support/ranks.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {
namespace {

TEST(NormalizerTest, TheMomentsAreThoseOfAllRowsOnAnyNumberOfRanks) {
  const Tensor values =
      torch::randn({3, 12, 2}) * torch::tensor({1e-5, 30.0}) + torch::tensor({0.0, 1e5});
  const Tensor all = values.flatten(0, 1).to(torch::kFloat64);
  for (const int count : {1, 3}) {
    const auto results = OnRanks(count, [&](nn::Collective& ranks) {
      Tensors buffers;
      const rl::RunningMoments moments("x", 2, torch::kCPU, buffers);
      for (const Tensor& batch : values.unbind())
        moments.Add(batch.chunk(count)[ranks.rank()], ranks);
      return buffers;
    });
    EXPECT_TRUE(CloseOverall(results.back(), results[0], 0));
    EXPECT_TRUE(results[0].at("normalizer/x/mean").allclose(all.mean(0), 1e-9, 0));
    EXPECT_TRUE(results[0].at("normalizer/x/deviation").allclose(all.std(0, false), 1e-6, 0));
  }
}

TEST(NormalizerTest, QuantitiesComeOutAlikeInAnyUnitsAndTheRestAsTheyAre) {
  const Spaces spaces{.observations = {{"gauge", {DType::kFloat32, {2}}},
                                       {"lamp", {DType::kUint8, {1}}},
                                       {"view", {DType::kUint8, {20, 20, 1}}}},
                      .discrete = {{"lamp", {}}}};
  const Tensor lamp = torch::tensor({0, 1}, torch::kUInt8).view({2, 1});
  for (const auto& [low, high] : {std::pair{290.0, 300.0}, {1e5, 1.02e5}, {0, 1e-7}, {0, 1e20}}) {
    Tensors buffers;
    nn::Collective alone;
    const rl::ObservationNormalizer normalizer(spaces, /*all=*/true, torch::kCPU, buffers);
    // The gauge's second element never changes.
    const Tensor gauge = torch::tensor({{low, high}, {high, high}}).to(torch::kFloat32);
    const Tensors rows = {{"observation/gauge", gauge},
                          {"observation/lamp", lamp},
                          {"observation/view", lamp.view({2, 1, 1, 1}).expand({2, 20, 20, 1})}};
    normalizer.Update(rows, alone);
    const Tensors seen = normalizer(rows);
    EXPECT_TRUE(
        CloseEach(seen.at("observation/gauge"), torch::tensor({{-1.0, 0.0}, {1.0, 0.0}}), 1e-4))
        << high;
    EXPECT_TRUE(seen.at("observation/lamp").is_same(lamp));
    EXPECT_EQ(seen.at("observation/view").scalar_type(), torch::kUInt8);
    EXPECT_TRUE(CloseOverall(normalizer.Restore("gauge", seen.at("observation/gauge")) / high,
                             gauge / high));
  }
}

TEST(NormalizerTest, AnImageOfFloatsFillsTheRangeOfPixelsWhateverItsUnits) {
  const Spaces spaces{.observations = {{"depth", {DType::kFloat32, {1, 2, 2}}}},
                      .float_images = {"depth"}};
  Tensors buffers;
  nn::Collective alone;
  const rl::ObservationNormalizer normalizer(spaces, /*all=*/false, torch::kCPU, buffers);
  const Tensor image = torch::tensor({0.999f, -4e6f, 0.9998f, 4e6f}).view({1, 1, 2, 2});
  normalizer.Update({{"observation/depth", image}}, alone);
  const Tensor seen = normalizer({{"observation/depth", image}}).at("observation/depth");
  EXPECT_TRUE(CloseEach(seen.flatten(), torch::tensor({63.75, 63.75, 191.25, 191.25}), 1e-2));
  EXPECT_TRUE(
      CloseEach(normalizer.Restore("depth", seen / 255) / image, torch::ones_like(image), 1e-5));
}

}  // namespace
}  // namespace dreamweir::test
