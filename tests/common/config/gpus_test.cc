#include "common/config/resources/gpus.h"

#include "common/config/experiment.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

TEST(GpusTest, LearnersGetGpusOfTheirOwnAndActorsShareTheRest) {
  const auto spec = Must(config::LoadExperiment(
      SourceDirectory() / "tests/data/tiny_dream.yaml",
      {"learners.count=2", "dream.actors={count: 3, device: auto}", "actors.device=auto"}));
  const auto deal = [&](int gpus, int first) {
    std::vector<int> dealt;
    for (const auto& [role, dream, count] : {std::tuple{v1::ROLE_LEARNER, false, 2},
                                             {v1::ROLE_LEARNER, true, 1},
                                             {v1::ROLE_ACTOR, true, 3},
                                             {v1::ROLE_ACTOR, false, 1},
                                             {v1::ROLE_EVALUATOR, false, 1}}) {
      v1::WorkerId worker;
      worker.set_role(role);
      worker.set_dream(dream);
      for (int index = 0; index < count; worker.set_index(++index))
        dealt.push_back(config::AssignGpu(spec, worker, first).Among(gpus));
    }
    return dealt;
  };
  EXPECT_EQ(config::CountGpuWorkers(spec), 8);
  EXPECT_THAT(deal(8, 0), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(deal(5, 0), ElementsAre(0, 1, 2, 3, 4, 3, 4, 3));
  EXPECT_THAT(deal(2, 0), ElementsAre(0, 1, 0, 0, 1, 0, 1, 0));
  EXPECT_THAT(deal(5, 4), ElementsAre(4, 0, 1, 2, 3, 2, 3, 2));
}

TEST(GpusTest, AnExperimentTakesTheLowestGapThatHoldsIt) {
  EXPECT_EQ(config::FirstFreeGpu({}, 2), 0);
  EXPECT_EQ(config::FirstFreeGpu({{4, 1}, {0, 2}, {2, 0}}, 2), 2);
  EXPECT_EQ(config::FirstFreeGpu({{4, 1}, {0, 2}}, 3), 5);
}

}  // namespace
}  // namespace dreamweir::test
