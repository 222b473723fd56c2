#include <csignal>

#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

class FaultsTest : public RunTest {
 protected:
  // Sends `signal` to a worker of a healthy run, which must then fail with `cause`.
  void ExpectFailure(const Words& overrides, const std::string& role, int index, int signal,
                     const std::string& cause) {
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

TEST_F(FaultsTest, AKilledActorOrEvaluatorIsRestartedWithTheCause) {
  Client client(Train({"actors.count=1"}));
  for (int restarts = 0; const char* role : {"actor", "evaluator"}) {
    kill(WorkerOf(AwaitUpdates(), role).at("pid"), SIGKILL);
    ++restarts;
    Await("a restart", [&] { return Status().at("restarts") == restarts; });
    EXPECT_THAT(WorkerOf(Status(), role).at("restart_cause").get<std::string>(),
                HasSubstr("signal 9"));
  }
  AwaitUpdates(Status().at("updates").get<int64_t>() + 100);
  client.Signal(SIGINT);
  EXPECT_THAT(client.Wait().err, HasSubstr("restarting, because actor-0 was killed"));
  EXPECT_EQ(Summary().at("restarts"), 2);
}

TEST_F(FaultsTest, AnActorBeyondItsRestartsFailsTheRun) {
  ExpectFailure({"supervision.max_restarts=0"}, "actor", 1, SIGKILL,
                "actor-1 was killed by signal 9");
}

TEST_F(FaultsTest, AKilledShardFailsTheRunAfterACheckpoint) {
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

TEST_F(FaultsTest, AFrozenLearnerFailsTheRun) {
  ExpectFailure({"supervision.timeout_seconds=4", "supervision.max_restarts=9"}, "learner", 0,
                SIGSTOP, "learner-0 was silent");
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
