#include "common/worker/placement.h"

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

using ::testing::FieldsAre;
using Variables = std::map<std::string, const char*>;

absl::StatusOr<Placement> Read(std::optional<int> index, Variables variables) {
  return ReadPlacement(index, [&](const char* name) { return variables[name]; });
}

TEST(PlacementTest, TheFlagComesBeforeTorchrunWhichComesBeforeSlurm) {
  Variables variables = {
      {"SLURM_PROCID", "5"}, {"SLURM_LOCALID", "1"}, {"SLURM_STEP_NUM_TASKS", "8"}};
  EXPECT_THAT(Must(Read({}, variables)), FieldsAre(5, 1, 8));
  variables.insert({{"RANK", "11"}, {"LOCAL_RANK", "3"}, {"WORLD_SIZE", "16"}});
  EXPECT_THAT(Must(Read({}, variables)), FieldsAre(11, 3, 16));
  EXPECT_THAT(Must(Read(2, variables)), FieldsAre(2, 2, std::nullopt));
  EXPECT_THAT(Must(Read({}, {})), FieldsAre(0, 0, std::nullopt));
}

TEST(PlacementTest, ABadVariableIsNamed) {
  EXPECT_THAT(Read({}, {{"RANK", "0"}, {"LOCAL_RANK", "-1"}}), IsRefused("LOCAL_RANK"));
  EXPECT_THAT(Read({}, {{"SLURM_PROCID", ""}}), IsRefused("SLURM_PROCID"));
}

}  // namespace
}  // namespace dreamweir::test
