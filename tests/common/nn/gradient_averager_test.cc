#include "common/nn/distributed/gradient_averager.h"

#include "tests/support/ranks.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {
namespace {

// Passes everything on, and notes the offset and size of each bucket.
class Spy final : public nn::Collective {
 public:
  Spy(Collective& ranks, bool overlaps) : ranks_(ranks), overlaps_(overlaps) {}

  int rank() const override { return ranks_.rank(); }
  int size() const override { return ranks_.size(); }
  bool overlaps() const override { return overlaps_; }
  void Broadcast(const Tensor& tensor) override { ranks_.Broadcast(tensor); }
  Wait StartAllReduces(const std::vector<Tensor>& tensors) override {
    for (const Tensor& tensor : tensors)
      events.push_back(absl::StrCat(tensor.storage_offset(), "+", tensor.numel()));
    return ranks_.StartAllReduces(tensors);
  }

  std::vector<std::string> events;

 private:
  Collective& ranks_;
  bool overlaps_;
};

// The events of the second of two passes. The parameters lie at 0, 16, 32 and 96, in buckets of 32
// floats; the loss takes them in `order`, and its backward pass the other way round.
std::vector<std::string> SecondPass(nn::Collective& ranks, const std::string& order,
                                    bool overlaps = true) {
  Tensors parameters;
  const nn::Scope scope(parameters, 0);
  for (const auto& [name, size] : {std::pair{"a", 16}, {"b", 10}, {"c", 64}, {"d", 5}})
    scope.Constant(name, size, 1);
  const nn::FlatParameters flat(parameters);
  Spy spy(ranks, overlaps);
  nn::GradientAverager averager(flat, spy, 32 * sizeof(float));
  for (const double pass : {1, 2}) {
    spy.events.clear();
    Tensor loss = torch::zeros({}, torch::requires_grad());
    loss.register_hook([&](const Tensor& /*gradient*/) { spy.events.emplace_back("end of pass"); });
    loss = loss.clone();
    for (const char name : order)
      loss = loss + pass * (ranks.rank() + 1) * parameters.at({name}).sum();
    averager.Backward(loss);
    for (const auto& [name, parameter] : parameters) {
      const double mean = order.find(name) == std::string::npos ? 0 : pass * (ranks.size() + 1) / 2;
      EXPECT_TRUE(CloseEach(parameter.grad(), torch::full_like(parameter, mean), 0)) << name;
    }
  }
  EXPECT_GT(ranks.TakeSecondsWaited(), 0);
  return spy.events;
}

class GradientAveragerTest : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Gloo, GradientAveragerTest, ::testing::Values(2, 3));

using ::testing::Each;

TEST_P(GradientAveragerTest, BucketsLeaveDuringTheBackwardPassInTheOrderOfTheirCompletion) {
  EXPECT_THAT(OnRanks(GetParam(), [](nn::Collective& ranks) { return SecondPass(ranks, "dabc"); }),
              Each(ElementsAre("32+64", "0+26", "96+5", "end of pass")));
}

TEST_P(GradientAveragerTest, InAGraphTheyLeaveAfterIt) {
  EXPECT_THAT(
      OnRanks(GetParam(), [](nn::Collective& ranks) { return SecondPass(ranks, "dabc", false); }),
      Each(ElementsAre("end of pass", "32+64", "0+26", "96+5")));
}

TEST_P(GradientAveragerTest, RanksWhosePassesRunInOtherOrdersFollowTheFirst) {
  EXPECT_THAT(OnRanks(GetParam(),
                      [](nn::Collective& ranks) {
                        return SecondPass(ranks, ranks.rank() == 0 ? "abcd" : "dcba");
                      }),
              Each(ElementsAre("96+5", "32+64", "0+26", "end of pass")));
}

TEST_P(GradientAveragerTest, AnUnusedParameterHoldsUpOnlyItsOwnBucket) {
  EXPECT_THAT(OnRanks(GetParam(), [](nn::Collective& ranks) { return SecondPass(ranks, "cda"); }),
              Each(ElementsAre("96+5", "32+64", "end of pass", "0+26")));
}

}  // namespace
}  // namespace dreamweir::test
