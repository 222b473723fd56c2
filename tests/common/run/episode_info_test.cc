#include "common/run/episode_info.h"

#include <cmath>

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

v1::InfoSummary Summarize(const std::vector<std::map<std::string, double>>& infos) {
  InfoAverager averager;
  for (const auto& info : infos) {
    v1::Episode episode;
    episode.mutable_info()->insert(info.begin(), info.end());
    averager.Add(episode);
  }
  return averager.Summary();
}

TEST(EpisodeInfoTest, AnEpisodeThatReportsNoSuccessHasFailed) {
  const v1::InfoSummary summary =
      Summarize({{{"is_success", 1}, {"distance", 2}}, {{"distance", 4}}, {}, {{"success", 0}}});
  EXPECT_EQ(summary.success_rate(), 0.25);
  EXPECT_EQ(summary.means().at("distance"), 3);
  EXPECT_FALSE(Summarize({{{"distance", 1}}}).has_success_rate());
}

TEST(EpisodeInfoTest, CraftersScoreIsTheGeometricMeanOfTheRates) {
  const v1::InfoSummary summary = Summarize({{{"achievement/wood", 1}, {"achievement/iron", 0}},
                                             {{"achievement/wood", 0}, {"achievement/iron", 0}}});
  EXPECT_NEAR(summary.means().at("achievement_score"), std::sqrt(51.0) - 1, 1e-12);
}

}  // namespace
}  // namespace dreamweir::test
