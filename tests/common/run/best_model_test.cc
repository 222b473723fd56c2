#include "common/run/best_model.h"

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

TEST(BestModelTest, TheHighestEvaluationOfOneTaskStaysAcrossResumes) {
  const TemporaryDirectory directory;
  const RunDirectory run(directory.path());
  Must(run.Create());
  const auto kept_after = [&](BestModelKeeper& keeper, double score, const char* model) {
    v1::Evaluation evaluation;
    evaluation.set_mean_return(score);
    Must(keeper.Offer(evaluation, model));
    return Must(ReadFile(run.best_model()));
  };
  BestModelKeeper first(run, "easy");
  EXPECT_EQ(kept_after(first, -5, "a"), "a");
  EXPECT_EQ(kept_after(first, 3, "b"), "b");
  EXPECT_EQ(kept_after(first, 2, "c"), "b");

  BestModelKeeper resumed(run, "easy");
  EXPECT_EQ(kept_after(resumed, 2.5, "d"), "b");
  EXPECT_EQ(kept_after(resumed, 3, "e"), "e");

  BestModelKeeper changed(run, "hard");
  EXPECT_EQ(kept_after(changed, 1, "f"), "f");
}

}  // namespace
}  // namespace dreamweir::test
