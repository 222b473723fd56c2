#include <csignal>

#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

class FaultsTest : public RunTest {
 protected:
  // Sends `signal` to a worker of a healthy run, which may not restart it and must fail with
  // `cause`.
  void ExpectFailure(Words overrides, const std::string& role, int index, int signal,
                     const std::string& cause) {
    overrides.emplace_back("supervision.max_restarts=0");
    Client client(Train(overrides));
    const Json live = AwaitUpdates();
    kill(WorkerOf(live, role, index).at("pid"), signal);
    const Result result = client.Wait();
    EXPECT_EQ(result.code, 1);
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(Summary().at("state"), "failed");
    EXPECT_THAT(Summary().at("error").get<std::string>(), HasSubstr(cause));
    ExpectAllGone(live);
  }
};

TEST_F(FaultsTest, AnActorBeyondItsRestartsFailsTheRun) {
  ExpectFailure({}, "actor", 1, SIGKILL, "actor-1 was killed by signal 9");
}

TEST_F(FaultsTest, AShardBeyondItsRestartsFailsTheRunAfterACheckpoint) {
  ExpectFailure({}, "replay", 1, SIGKILL, "replay-1 was killed by signal 9");
  EXPECT_THAT(run_.checkpoints(), Not(IsEmpty()));
}

TEST_F(FaultsTest, AKilledRankIsNamedAndNotTheRankThatLostIt) {
  ExpectFailure({"learners.count=2"}, "learner", 1, SIGKILL, "learner-1 was killed by signal 9");
}

TEST_F(FaultsTest, ATerminatedLearnerIsNoSuccess) {
  ExpectFailure({}, "learner", 0, SIGTERM, "learner-0 was stopped from outside");
  EXPECT_THAT(run_.checkpoints(), Not(IsEmpty()));
}

TEST_F(FaultsTest, WithoutItsCoordinatorARunEndsAndSaysSo) {
  Client client(Train({}));
  const Json live = AwaitUpdates();
  kill(WorkerOf(live, "coordinator").at("pid"), SIGKILL);
  const Result result = client.Wait();
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err, HasSubstr("the coordinator was killed by signal 9"));
  ExpectAllGone(live);
  EXPECT_EQ(Summary().at("state"), "failed");
}

TEST_F(FaultsTest, AKilledClientTakesItsRunDownInOrder) {
  Client client(Train({}));
  const Json live = AwaitUpdates();
  client.Signal(SIGKILL);
  for (const Json& worker : live.at("workers"))
    Await("workers to exit", [&] { return !IsAlive(worker.at("pid")); });
  EXPECT_EQ(Summary().at("state"), "stopped");
  EXPECT_THAT(run_.checkpoints(), Not(IsEmpty()));
}

TEST_F(FaultsTest, ACheckpointThatCannotBeWrittenFailsTheRun) {
  Client client(Train({}));
  AwaitUpdates();
  std::filesystem::remove_all(run_.root() / "checkpoints");
  client.Signal(SIGINT);
  const Result result = client.Wait();
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err, HasSubstr("checkpoints"));
}

TEST_F(FaultsTest, AResumeFromAnOlderCheckpointSaysSo) {
  ASSERT_EQ(Dreamweir(Train({"stop.updates=10"})).code, 0);
  ASSERT_EQ(Dreamweir(Train({"stop.updates=200"})).code, 0);
  std::filesystem::resize_file(run_.checkpoint(200), 100);
  const Result result = Dreamweir(Train({"stop.updates=20"}));
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.err, HasSubstr("warning: the run had made 200 updates, but goes on from"));
  EXPECT_EQ(Summary().at("updates"), 20);
}

TEST_F(FaultsTest, DivergenceThatShowsOnlyAtTheEndFailsTheRun) {
  EXPECT_EQ(Dreamweir(Train({"agent.dreamer_v3.loss_scales.reward=1e300", "stop.updates=60"})).code,
            1);
}

TEST_F(FaultsTest, DivergenceFailsTheRun) {
  const Result result =
      Dreamweir(Train({"agent.dreamer_v3.loss_scales.reward=1e300", "learners.count=2"}));
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err, HasSubstr("learner-0 failed: training diverged"));
}

}  // namespace
}  // namespace dreamweir::test
