#include "tests/support/ranks.h"

#include "common/rl/importance.h"
#include "tests/support/dreamer.h"

namespace dreamweir::test {
namespace {

// With a large eps the optimizer does not blow rounding errors up to whole steps.
v1::ExperimentSpec Spec() {
  return TinySpec({"agent.dreamer_v3.optimizer.eps=1e-2",
                   "learners={batch_size: 6, bucket_size: 4KiB}", "replay.selector=prioritized"});
}

// The state after an update for each of `seeds` on this rank's share; seed 9 spoils the last
// rank's.
Tensors Train(nn::Collective& ranks, const std::vector<uint64_t>& seeds) {
  const int64_t count = 6 / ranks.size();
  const auto trainer = agents::MakeTrainer(Spec(), RichSpaces(), torch::kCPU, ranks);
  for (const uint64_t seed : seeds) {
    const agents::Batch batch = ShareOf(RichBatch(Spec(), seed), ranks);
    if (seed == 9 && ranks.rank() == ranks.size() - 1)
      batch.rows.at("observation/joints")[1][0].fill_(NAN);
    const Tensors metrics =
        trainer->Update(batch, nn::SeededNoise(seed, ranks.rank() * count, count)).metrics;
    EXPECT_EQ(metrics.at("skipped").item<double>(), seed == 9 ? 1 : 0);
  }
  return trainer->state();
}

class RanksTest : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Gloo, RanksTest, ::testing::Values(2, 3));

TEST_P(RanksTest, StayIdenticalAndTrainAsOneDoes) {
  const auto states =
      OnRanks(GetParam(), [](nn::Collective& ranks) { return Train(ranks, {0, 1, 2}); });
  for (const Tensors& state : states) EXPECT_TRUE(CloseOverall(state, states[0], 0));
  nn::Collective alone;
  for (const auto& [name, tensor] : Train(alone, {0, 1, 2})) {
    EXPECT_TRUE(CloseEach(states[0].at(name), tensor, 1e-4)) << name;
  }
}

TEST_P(RanksTest, AllSkipAnUpdateInWhichOneMeetsANaN) {
  const auto clean =
      OnRanks(GetParam(), [](nn::Collective& ranks) { return Train(ranks, {0, 1}); });
  for (const Tensors& state :
       OnRanks(GetParam(), [](nn::Collective& ranks) { return Train(ranks, {0, 9, 1}); })) {
    EXPECT_TRUE(CloseOverall(state, clean[0], 0));
  }
}

TEST_P(RanksTest, ImportanceWeightsShareOneNormalizer) {
  const auto weights = OnRanks(GetParam(), [](nn::Collective& ranks) {
    return rl::ImportanceWeights({0.16, ranks.rank() == 1 ? 0.01 : 0.04}, 0.5, ranks);
  });
  EXPECT_TRUE(CloseOverall(weights[0], torch::tensor({0.25, 0.5})));
  EXPECT_TRUE(CloseOverall(weights[1], torch::tensor({0.25, 1.0})));
}

TEST(ImportanceTest, EachSequencesLossesAreWeightedAndItsPriorityIsItsOwn) {
  const auto update = [](const std::vector<float>& importance, double shift = 0) {
    nn::Collective alone;
    agents::Batch batch = RichBatch(Spec(), 0);
    batch.importance = torch::tensor(importance);
    batch.rows.at("observation/joints").select(1, 4).add_(shift);
    return agents::MakeTrainer(Spec(), RichSpaces(), torch::kCPU, alone)
        ->Update(batch, nn::SeededNoise(0, 0, 6));
  };
  const auto usual = update({1, 1, 1, 1, 0, 1});
  const auto odd = update({1, 1, 1, 1, 0, 1}, 1e6);
  EXPECT_TRUE(CloseOverall(odd.metrics.at("loss/total"), usual.metrics.at("loss/total")));
  EXPECT_TRUE(CloseOverall(2 * update({0.5, 0.5, 0.5, 0.5, 0, 0.5}).metrics.at("loss/total"),
                           usual.metrics.at("loss/total")));
  EXPECT_TRUE((odd.priorities > usual.priorities + 1).equal(torch::arange(6) == 4));
}

TEST_P(RanksTest, ACollectiveThatOneNeverJoinsEndsAtItsDeadline) {
  const auto store = c10::make_intrusive<c10d::HashStore>();
  std::vector<std::future<std::unique_ptr<nn::Collective>>> joining(GetParam());
  for (int rank = 0; rank < GetParam(); ++rank) {
    joining[rank] =
        std::async(std::launch::async, nn::JoinProcessGroup, store,
                   nn::Membership{.rank = rank, .size = GetParam(), .timeout = absl::Seconds(2)});
  }
  EXPECT_ANY_THROW(joining[0].get()->StartAllReduces({torch::ones(8)})());
}

}  // namespace
}  // namespace dreamweir::test
