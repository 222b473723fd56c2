#include "common/agents/runtime/initial_priorities.h"
#include "tests/support/model_free.h"

namespace dreamweir::test {
namespace {

TEST(R2d2Test, EachEnvironmentExploresAtItsRungOfTheLadder) {
  const TinyAgent agent("r2d2");
  const auto policy = agent.MakePolicy();
  EXPECT_TRUE(CloseOverall(policy->InitialState({3, 5, 8}).at("epsilon"),
                           torch::tensor({std::pow(0.4, 6), std::pow(0.4, 7), std::pow(0.4, 8)})));

  constexpr int64_t kCount = 4000;
  const Tensors columns = policy
                              ->Act(nn::ToTensors(BlankRows(agent.spaces, kCount)),
                                    policy->InitialState({kCount, 0, 1'000'000'000}),
                                    agents::ActingMode::kCollect, nn::SeededNoise(0, 0, kCount))
                              .columns;
  EXPECT_NEAR((columns.at("behaviour/log_probability") < -1).sum().item<double>() / kCount, 0.4,
              0.03);
}

// While nothing has been learned, both of the learner's networks are the actor's.
TEST(R2d2Test, AnActorsFirstPrioritiesAreThoseThatTheLearnerComputes) {
  for (const char* whole : {".whole_sequences=false", ".whole_sequences=true"}) {
    TinyAgent agent("r2d2",
                    {whole, "learners.batch_size=64", ".rewards={scale: 0.1, normalize: false}",
                     ".network.normalize_observations=false"});
    const auto trainer = agent.MakeTrainer();
    const agents::Batch batch = agent.MakeBatch(0);
    const auto policy = agent.MakePolicy();
    agents::InitialPriorityEstimator estimator(*policy);
    std::map<int64_t, Array> appraisals;
    for (int64_t t = 0; t < trainer->rows_per_sequence(); ++t) {
      Tensors row;
      for (const auto& [name, column] : batch.rows) row[name] = column[t];
      if (const auto made = estimator.Add(nn::ToArrays(row)))
        appraisals[made->start] = made->priorities;
    }
    ASSERT_THAT(appraisals, ElementsAre(::testing::Key(0), ::testing::Key(trainer->lead_rows())));
    EXPECT_TRUE(CloseOverall(nn::View(appraisals.at(2)),
                             trainer->Update(batch, agent.Noise()).priorities, 1e-3));
  }
}

TEST(R2d2Test, TheTargetNetworkIsCopiedAtItsInterval) {
  TinyAgent agent("r2d2");
  const auto trainer = agent.MakeTrainer();
  for (int update = 0; update < 5; ++update) {
    const Tensors& state = trainer->state();
    EXPECT_EQ(state.at("frozen/actor/memory/recurrent").equal(state.at("actor/memory/recurrent")),
              update % 2 == 0);
    trainer->Update(agent.MakeBatch(update), agent.Noise());
  }
}

TEST(R2d2Test, TheBurnInReachesTheLossOnlyThroughTheState) {
  for (const std::string memory : {"lstm", "none"}) {
    TinyAgent agent(
        "r2d2",
        {".network={frame_stack: 1, normalize_observations: false, memory: " + memory + "}"});
    const auto loss = [&](double shift) {
      const agents::Batch batch = agent.MakeBatch(0);
      batch.rows.at("observation/joints").slice(0, 1, 3).add_(shift);
      return agent.MakeTrainer()->Update(batch, agent.Noise()).metrics.at("loss/q");
    };
    EXPECT_EQ(loss(0).equal(loss(9)), memory == "none");
  }
}

}  // namespace
}  // namespace dreamweir::test
