#include "common/agents/retrieval/model.h"
#include "common/agents/retrieval/votes.h"
#include "tests/support/world_models.h"

namespace dreamweir::test {
namespace {

namespace retrieval = agents::retrieval;

// Entry i lies at i on a line.
retrieval::Memory Line(int64_t capacity, const Tensor& actions,
                       const std::vector<int64_t>& ends = {}) {
  retrieval::Memory memory(capacity, 1, actions.size(1), torch::kFloat32);
  for (int64_t i = 0; i < actions.size(0); ++i) {
    const Tensor zero = torch::zeros(1);
    memory.Insert({zero.view({1, 1}) + i, zero.view({1, 1}), actions.narrow(0, i, 1), zero, zero,
                   zero + 1, zero + std::ranges::count(ends, i)});
  }
  return memory;
}

std::vector<int64_t> List(const Tensor& x) {
  const Tensor flat = x.flatten().to(torch::kInt64).contiguous();
  return {flat.data_ptr<int64_t>(), flat.data_ptr<int64_t>() + flat.numel()};
}

TEST(RetrievalTest, AFilteredSearchNamesEntriesOfTheWholeMemory) {
  const auto found = Line(8, Column({0, 0, 1, 0, 1, 1}))
                         .Search({.mean = Column({0, 3.9}), .action = Column({1, 0})}, 2);
  EXPECT_THAT(List(found.entries), ElementsAre(2, 4, 3, 1));
}

TEST(RetrievalTest, AFullOrWrappedRingIsSearchedWhole) {
  EXPECT_THAT(List(Line(4, torch::zeros({4, 1})).Search({Column({9})}, 4).entries),
              ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(List(Line(4, torch::zeros({6, 1})).Search({Column({0})}, 4).entries),
              ElementsAre(2, 3, 4, 5));
}

TEST(RetrievalTest, APlanRunsOnAroundTheRingAndStopsAtTheNewestEntry) {
  const retrieval::Memory memory = Line(4, Column({0, 1, 2, 3, 4, 5}));
  const retrieval::Votes votes(memory, memory.Search({Column({3}), Column({0})}, 1), 9);
  EXPECT_THAT(List(votes.Length()), ElementsAre(3));
  EXPECT_THAT(List(votes.Majority().slice(1, 0, 3)), ElementsAre(3, 4, 5));
}

TEST(RetrievalTest, VotersLeaveAtTheirEpisodesEndAndSamplesFollowTheRest) {
  const retrieval::Memory memory = Line(9, Column({2, 2, 1, 0, 2, 2}), {0, 3});
  const retrieval::Votes votes(memory, memory.Search({torch::ones({3000, 1})}, 3), 5);
  EXPECT_EQ(List(votes.Length())[0], 3);
  EXPECT_THAT(List(votes.Majority()[0].slice(0, 0, 3)), ElementsAre(2, 0, 0));
  const Tensor gumbel = nn::SeededNoise(0, 0, 3000).Generate("", nn::Noise::Kind::kGumbel, {5}, 3);
  EXPECT_TRUE(CloseEach(votes.Sample(gumbel.transpose(0, 1)).mean(0).flatten().slice(0, 0, 3),
                        torch::tensor({5.0 / 3, 0.5, 0.0}), 0.03));
}

TEST(RetrievalTest, OneMatchOfAVectorIsEnoughAndKIsCapped) {
  const retrieval::Memory memory = Line(5, torch::tensor({{0., 1.}, {1., 1.}, {1., 0.}}));
  EXPECT_THAT(List(memory.Search({Column({0}), Column({0}), torch::tensor({{1., 0.}})}, 1).entries),
              ElementsAre(2));
  const auto found = memory.Search({Column({0})}, 99);
  EXPECT_THAT(List(found.distances.isfinite()), ElementsAre(1, 1, 1, 0, 0));
  EXPECT_THAT(List(retrieval::Votes(memory, found, 1).Majority()), ElementsAre(0, 1));
}

TEST(RetrievalTest, SearchIsExactAmongNarrowPosteriorsFarFromZero) {
  torch::manual_seed(0);
  const Tensor mean = 3 + torch::randn({3000, 64});
  const Tensor log_variance = torch::randn({3000, 64}) - 14;
  const Tensor zeros = torch::zeros(3000);
  retrieval::Memory memory(3000, 64, 1, torch::kFloat32);
  memory.Insert({mean, log_variance, zeros.unsqueeze(-1), zeros, zeros, zeros + 1, zeros});
  const auto by_kl = memory.Search({mean.slice(0, 0, 50), log_variance.slice(0, 0, 50)}, 1);
  EXPECT_EQ(List(by_kl.entries), List(torch::arange(50)));
  EXPECT_LT(by_kl.distances.abs().max().item<double>(), 1e-4);
  const Tensor queries = 3 + torch::randn({50, 64});
  const Tensor distances = torch::cdist(queries.to(torch::kFloat64), mean.to(torch::kFloat64));
  EXPECT_EQ(List(memory.Search({queries}, 10).entries),
            List(std::get<1>(distances.topk(10, -1, false))));
}

class RememberingTest : public ::testing::Test, protected Subject {
 protected:
  RememberingTest()
      : Subject("retrieval",
                {"agent.retrieval.model={neighbours: 1, optimizer: {learning_rate: 0}}"}) {
    rows_.at(column::kIsFirst).slice(0, 1).zero_();
    rows_.at(column::kIsLast).zero_();
    rows_.at(column::kIsTerminal).zero_();
    rows_.at(column::kIsLast)[2][1] = rows_.at(column::kIsTerminal)[2][1] =
        rows_.at(column::kIsFirst)[3][1] = 1;
    metrics_ = trainer_->Update({rows_}, nn::SeededNoise(0, 0, 4)).metrics;
    Must(nn::Load(nn::ToArrays(trainer_->model_weights()), model_.weights()));
  }

  Tensors Row(int64_t t) const {
    Tensors row = rows_;
    for (auto& [name, column] : row) column = column[t];
    return row;
  }

  Tensors rows_ = MakeBatch(0).rows;
  std::unique_ptr<agents::Trainer> trainer_ = MakeTrainer(alone);
  Tensors metrics_;
  retrieval::Model model_{spec, spec.agent().retrieval().model(), spaces, torch::kCPU};
};

TEST_F(RememberingTest, AnEpisodesLastStepHasItsTrueSuccessorAndTheVarianceIsTheVaes) {
  const retrieval::Entries next =
      model_.Successor(model_.Encode(Row(1)), Row(1), nn::SeededNoise(0, 0, 4));
  EXPECT_TRUE(CloseOverall(next.mean, model_.Encode(Row(2)).mean));
  EXPECT_TRUE(CloseOverall(next.log_variance, model_.Encode(Row(2)).log_variance));
  EXPECT_TRUE(next.reward.equal(Row(2).at(column::kReward)));
  EXPECT_THAT(List(next.is_terminal), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(List(model_.memory().At(torch::arange(6, 12)).is_transition),
              ElementsAre(1, 1, 0, 1, 1, 0));

  // Search and training mean the same by it: this is the KL from each row to the prior.
  const auto to_prior = model_.memory().Search({torch::zeros({1, 5}), torch::zeros({1, 5})}, 19);
  const retrieval::Entries found = model_.memory().At(to_prior.entries);
  const auto kl = [](const Tensor& mean, const Tensor& log) {
    return (mean.square() + log.exp() - log - 1).sum(-1) / 2;
  };
  const retrieval::Code all = model_.Encode(rows_);
  EXPECT_TRUE(CloseOverall(to_prior.distances, kl(found.mean, found.log_variance), 1e-3));
  EXPECT_TRUE(CloseOverall(metrics_.at("kl"), kl(all.mean, all.log_variance).mean(), 1e-3));
}

TEST_F(RememberingTest, ThePolicyCarriesOutAPlanWithoutLookingAndThenPlansAgain) {
  const auto policy = agents::MakePolicy(spec, spaces);
  Must(nn::Load(nn::ToArrays(model_.weights()), policy->weights()));
  const nn::SeededNoise noise(0, 0, 4);
  Tensors state = policy->InitialState({4});
  const auto turns = [&](int64_t t) {
    Tensors row = Row(t);
    row[column::kIsFirst] = torch::zeros(4, torch::kUInt8);
    const auto decision = policy->Act(row, state, agents::ActingMode::kGreedy, noise);
    state = decision.state;
    return decision.columns.at("action/turn");
  };
  const Tensor& taken = rows_.at("action/turn");
  EXPECT_TRUE(CloseOverall(turns(0), taken[0]));
  EXPECT_TRUE(CloseOverall(turns(4), taken[1]));
  const Tensor third = turns(4);
  EXPECT_TRUE(CloseOverall(third[0], taken[2][0]));
  EXPECT_TRUE(CloseOverall(third[1], taken[4][1]));  // Its plan ended with its episode.
}

}  // namespace
}  // namespace dreamweir::test
