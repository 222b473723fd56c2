#include "services/coordinator/supervision/stall.h"

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

// Looks once a second, for twice its patience, at a learner and an actor with these causes.
absl::Status Watch(const std::string& learner, const std::string& actor, int updates_a_second = 0) {
  std::vector<coordinator::WorkerSlot> slots;
  for (const auto& [role, cause] :
       {std::pair{v1::ROLE_LEARNER, learner}, {v1::ROLE_ACTOR, actor}, {v1::ROLE_REPLAY, ""}}) {
    v1::StoredWorker& worker = slots.emplace_back().stored;
    worker.set_incarnation(1);
    worker.mutable_status()->set_role(role);
    worker.mutable_status()->set_waiting_for(cause);
  }
  coordinator::StallWatch watch(absl::Seconds(10));
  v1::ExperimentStatus status;
  for (int second = 0; second < 20; ++second) {
    status.set_updates(int64_t{second} * updates_a_second);
    DW_RETURN_IF_ERROR(watch.Look(status, slots, absl::FromUnixSeconds(second)));
  }
  return absl::OkStatus();
}

TEST(StallTest, WorkersThatOnlyWaitForEachOtherFailTheRun) {
  EXPECT_THAT(Watch("replay", "step credits"),
              FailsWith(absl::StatusCode::kAborted,
                        "learner-0 waits for replay; actor-0 waits for step credits"));
}

TEST(StallTest, ASlowUpdateALongLoadAndAMovingCounterDoNot) {
  EXPECT_TRUE(Watch("", "step credits").ok());
  EXPECT_TRUE(Watch("its dataset", "weights").ok());
  EXPECT_TRUE(Watch("replay", "step credits", 1).ok());
}

}  // namespace
}  // namespace dreamweir::test
