// Workers that are started by hand, on several loopback addresses as if on several hosts.
#include <csignal>
#include <deque>

#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

class ManualTest : public ServerTest {
 protected:
  ManualTest() { Serve("manual"); }

  // `variables` are each NAME=VALUE.
  Client& Start(const std::string& role, Words flags = {}, const Words& variables = {}) {
    flags.insert(flags.end(), {"--coordinator", address_, "--experiment", "tiny-1"});
    return workers_.emplace_back(flags, "dreamweir-" + role, variables);
  }

  void Submit(Words overrides) {
    overrides.insert(overrides.begin(),
                     {"submit", TinyConfig(), "actors.count=1", "replay.shards=1"});
    ASSERT_EQ(Call(overrides).code, 0);
  }

  Json Status() const { return Call({"status", "tiny-1", "--json"}).json(); }

  static void ExpectRefusal(Client& worker, const std::string& words) {
    const Result result = worker.Wait();
    EXPECT_EQ(result.code, 2);
    EXPECT_THAT(result.err, HasSubstr(words));
  }

  std::deque<Client> workers_;
};

TEST_F(ManualTest, ThreeRanksJoinByFlagByTorchrunAndBySlurmAndStopTogether) {
  Submit({"learners={count: 3, batch_size: 6, bucket_size: 4KiB}", "checkpoint.every_seconds=0.2"});
  EXPECT_EQ(WorkerOf(Status(), "learner", 2).at("pid"), nullptr);
  Start("learner", {"--host", "127.0.0.3"},
        {"SLURM_PROCID=2", "SLURM_LOCALID=0", "SLURM_STEP_NUM_TASKS=3"});
  Start("learner", {}, {"RANK=1", "LOCAL_RANK=0", "WORLD_SIZE=3", "DREAMWEIR_HOST=127.0.0.2"});
  Start("learner", {"--index", "0"}, {"RANK=2"});
  Start("replay", {"--host", "127.0.0.4"});
  Start("actor");
  Start("evaluator");
  const Json live = AwaitUpdates("tiny-1", 50);
  EXPECT_THAT(WorkerOf(live, "learner", 1).at("metrics_address").get<std::string>(),
              HasSubstr("127.0.0.2:"));
  EXPECT_THAT(WorkerOf(live, "replay").at("address").get<std::string>(), HasSubstr("127.0.0.4:"));

  const Json stopped = Call({"stop", "tiny-1", "--json"}).json();
  EXPECT_EQ(stopped.at("state"), "stopped");
  for (Client& worker : workers_) EXPECT_EQ(worker.Wait().code, 0) << worker.err();
  for (const char* rank : {"learner-0", "learner-1", "learner-2"}) {
    EXPECT_THAT(Call({"logs", "tiny-1", "--worker", rank}).out,
                HasSubstr("after " + stopped.at("updates").dump() + " updates"));
  }
}

TEST_F(ManualTest, AWorkerWithoutAPlaceIsRefusedAndHarmsNobody) {
  Submit({"stop.updates=5"});
  ExpectRefusal(Start("actor", {"--index", "1"}), "actor-1 has no place");
  ExpectRefusal(Start("learner", {}, {"RANK=0", "WORLD_SIZE=4"}), "learner-0 of 4 has no place");
  ExpectRefusal(Start("replay", {"--host", "0.0.0.0"}), "--host");
  Start("replay");
  Await("the shard", [&] { return !WorkerOf(Status(), "replay").at("address").is_null(); });
  ExpectRefusal(Start("replay"), "replay-0 is running already");
  for (const char* role : {"learner", "actor", "evaluator"}) Start(role);
  EXPECT_EQ(Call({"watch", "tiny-1", "--json"}).json().at("state"), "succeeded");
}

TEST_F(ManualTest, AKilledActorAndALearnerThatLeavesCanBeReplaced) {
  Submit({});
  Client& actor = Start("actor");
  Client& learner = Start("learner");
  Start("replay");
  Start("evaluator");
  AwaitUpdates("tiny-1");
  actor.Signal(SIGKILL);
  Start("actor");
  Await("the replacement", [&] { return Status().at("restarts") == 1; });
  AwaitUpdates("tiny-1", Status().at("updates").get<int64_t>() + 50);

  learner.Signal(SIGTERM);
  EXPECT_EQ(learner.Wait().code, 0);
  const int64_t updates = Status().at("updates");
  Start("learner");
  const Json status = AwaitUpdates("tiny-1", updates + 50);
  EXPECT_EQ(WorkerOf(status, "learner").at("restart_cause"), "learner-0 was stopped from outside");
  EXPECT_THAT(status.at("warnings"), IsEmpty());
}

TEST_F(ManualTest, ARankThatNeverComesFailsTheRunByName) {
  Submit({"learners.count=2", "supervision.join_seconds=8"});
  Client& first = Start("learner");
  Start("replay");
  EXPECT_THAT(Call({"watch", "tiny-1"}).err, HasSubstr("learner-1 did not join"));
  EXPECT_EQ(first.Wait().code, 0);
}

}  // namespace
}  // namespace dreamweir::test
