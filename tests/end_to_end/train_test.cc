#include <absl/strings/str_split.h>
#include <grpcpp/generic/generic_stub.h>
#include <httplib.h>

#include <csignal>
#include <future>

#include "common/formats/weights.h"
#include "common/rpc/transport.h"
#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

using TrainTest = RunTest;

// Random play scores 22, and an untrained greedy policy 10.
TEST_F(TrainTest, TheAgentLearnsCartPoleAndTheSavedPolicyPlaysIt) {
  const Result trained =
      Dreamweir(Train({"stop.eval_return=150"}, SourceDirectory() / "configs/cartpole.yaml"));
  ASSERT_EQ(trained.code, 0) << trained.err;
  EXPECT_THAT(trained.out,
              AllOf(HasSubstr("reached stop.eval_return"), HasSubstr(run_.root().string())));
  EXPECT_GE(Summary().at("eval_return"), 150);

  const Json played =
      Dreamweir({"evaluate", run_.root(), "--episodes", "40", "--seed", "7", "--json"}).json();
  EXPECT_EQ(played.at("returns").size(), 40);
  EXPECT_GE(played.at("mean_return"), 100);
  EXPECT_EQ(played.at("updates"), Must(ReadWeights(run_.goal_model())).updates);

  const Json before = Summary();
  EXPECT_EQ(Dreamweir(Train({}, run_.config())).code, 0);
  EXPECT_EQ(Summary().at("updates"), before.at("updates")) << "the goal was met already";
}

// A line is due every 5 seconds.
TEST_F(TrainTest, ProgressComesInWholeLinesWithoutATerminal) {
  const Result trained = Dreamweir(Train({"stop.seconds=12", "stop.env_steps=1e9"}));
  ASSERT_EQ(trained.code, 0) << trained.err;
  EXPECT_THAT(trained.err, AllOf(HasSubstr("updates/s"), Not(HasSubstr("\r"))));
}

TEST_F(TrainTest, ARunHoldsItsRatioAndLeavesItsFiles) {
  const Result result = Dreamweir(Train({"stop.env_steps=2000", "--json"}));
  ASSERT_EQ(result.code, 0) << result.err;
  const Json summary = Summary();
  for (const char* key : {"state", "env_steps", "dream_steps", "updates", "eval_return",
                          "wall_seconds", "restarts", "error"}) {
    EXPECT_EQ(Status().at(key), summary.at(key)) << key;
    EXPECT_EQ(result.json().at(key), summary.at(key)) << key;
  }
  EXPECT_EQ(summary.at("state"), "succeeded");
  EXPECT_NEAR(summary.at("env_steps"), 2000, 4);
  EXPECT_NEAR(summary.at("updates"), (2000 - 100) * 4 / 24.0, 16);
  EXPECT_EQ(Must(ReadWeights(run_.evaluated_model())).updates, summary.at("updates"));
  EXPECT_EQ(Must(ReadWeights(run_.checkpoints().at(0))).updates, summary.at("updates"));
  EXPECT_THAT(Dreamweir({"check", run_.config()}).out,
              ::testing::StartsWith(Must(ReadFile(run_.config())) + "\n#"));
  EXPECT_THAT(ListDirectory(run_.tensorboard()), Not(IsEmpty()));
  EXPECT_EQ(ListDirectory(run_.logs()).size(), 7);

  Json merged;
  const std::string lines = Must(ReadFile(run_.metrics()));
  for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
    merged.update(Json::parse(line));
  EXPECT_GT(merged.at("loss/total"), 0);
  EXPECT_EQ(merged.at("eval_return"), summary.at("eval_return"));
}

TEST_F(TrainTest, EveryBuiltInEnvironmentTrains) {
  for (const char* id : {"Acrobot-v1", "Catch-v0", "DeepSea-v0", "MountainCar-v0",
                         "MountainCarContinuous-v0", "Pendulum-v1", "Recall-v0"}) {
    run_ = RunDirectory(directory_ / id);
    const Result result =
        Dreamweir(Train({absl::StrCat("env.id=", id), "stop.updates=5", "actors.count=1"}));
    EXPECT_EQ(result.code, 0) << result.err;
    EXPECT_EQ(Summary().at("updates"), 5);
  }
}

TEST_F(TrainTest, OddLimitsEndToo) {
  for (int i = 0; const Words& overrides : std::vector<Words>{
                      {"stop.env_steps=3", "replay.prefill=0"},
                      {"stop.updates=3", "replay.prefill=0", "replay.ratio=1000",
                       "learners.sequence_length=50"},
                      {"stop.env_steps=3000", "replay.ratio=unlimited", "learners.fused=false"},
                      {"stop.updates=300", "replay.capacity=128KiB"},
                      {"stop.seconds=0.01"}}) {
    run_ = RunDirectory(directory_ / absl::StrCat(i++));
    const Result result = Dreamweir(Train(overrides));
    EXPECT_EQ(result.code, 0) << result.err;
    EXPECT_THAT(overrides[0], HasSubstr(Summary().at("stop_reason").get<std::string>()));
  }
}

TEST_F(TrainTest, TwoRanksEndWithTheSameState) {
  const Result result = Dreamweir(Train({"learners.count=2", "stop.updates=60"}));
  ASSERT_EQ(result.code, 0) << result.err;
  const uint32_t checksum = Checksum(Must(ReadWeights(run_.checkpoint(60))).arrays);
  for (const char* rank : {"learner-0", "learner-1"}) {
    EXPECT_THAT(Must(ReadFile(run_.log(rank))),
                HasSubstr(absl::StrFormat("checksum %08x after 60", checksum)));
  }
}

TEST_F(TrainTest, CtrlCCheckpointsLeavesNoProcessAndTheRunResumes) {
  Client client(Train({"learners.count=2"}));
  const Json live = AwaitUpdates(20);
  const Result second = Dreamweir(Train({}));
  EXPECT_EQ(second.code, 2);
  EXPECT_THAT(second.err, HasSubstr("in use"));

  client.Signal(SIGINT);
  EXPECT_EQ(client.Wait().code, 130);
  ExpectAllGone(live);
  const Json stopped = Summary();
  EXPECT_EQ(stopped.at("state"), "stopped");
  const int64_t updates = stopped.at("updates");
  EXPECT_EQ(Must(ReadWeights(run_.checkpoints().at(0))).updates, updates);

  EXPECT_THAT(Dreamweir(Train({"agent.dreamer_v3.width=8"})).err, HasSubstr("width cannot change"));
  EXPECT_EQ(Summary(), stopped);
  EXPECT_EQ(Dreamweir(Train({absl::StrCat("stop.updates=", updates + 3)})).code, 0);
  EXPECT_EQ(Summary().at("updates"), updates + 3);
  EXPECT_GT(Summary().at("env_steps"), stopped.at("env_steps"));
  EXPECT_THAT(Must(ReadFile(run_.log("learner-0"))),
              HasSubstr(absl::StrCat("steps and ", updates, " updates")));
}

TEST_F(TrainTest, CtrlCDuringTheLastEvaluationIsNoSuccess) {
  Client client(Train({"stop.updates=5", "env.id=Pendulum-v1", "env.max_episode_steps=1e12"}));
  AwaitUpdates();
  Await("the limit", [&] { return Status().at("stop_reason") == "updates"; });
  client.Signal(SIGINT);
  EXPECT_EQ(client.Wait().code, 130);
  EXPECT_EQ(Summary().at("state"), "stopped");
}

TEST_F(TrainTest, ARunThatCannotReachItsFirstUpdateIsToldSo) {
  EXPECT_THAT(Dreamweir(Train({"stop.env_steps=50"})).err,
              HasSubstr("warning: there will be no update"));
}

TEST_F(TrainTest, ARunsDirectoryResumesItAndChangesAreListed) {
  ASSERT_EQ(Dreamweir(Train({"stop.updates=2", "replay.ratio=5"})).code, 0);
  const Result same = Dreamweir({"train", run_.root(), "stop.updates=4"});
  EXPECT_EQ(Summary().at("updates"), 4);
  EXPECT_THAT(same.err, HasSubstr("stop.updates was 2, and is 4"));
  EXPECT_THAT(same.err, ::testing::Not(HasSubstr("replay.ratio")));
  EXPECT_THAT(Dreamweir(Train({"stop.updates=6"})).err, HasSubstr("replay.ratio was 5, and is 4"));
  EXPECT_THAT(Dreamweir({"train", run_.logs()}).err, HasSubstr("is no run directory"));
}

TEST_F(TrainTest, ARunThatOutlastsItsLearningRateIsToldSo) {
  const Result result = Dreamweir(Train(
      {"agent=null", "agent.r2d2={network: {width: 8}, burn_in: 2, n_steps: 2, state_interval: 2}",
       "agent.r2d2.optimizer.anneal_updates=3", "stop.updates=8"}));
  EXPECT_THAT(result.err, HasSubstr("warning: the learning rate has been 0 since update 3"));
}

// The bytes of the first answer to `request`.
std::string Ask(const std::string& address, const std::string& method, const std::string& request) {
  grpc::GenericStub stub(rpc::Connect(address));
  grpc::ClientContext context;
  const grpc::Slice slice(request);
  const grpc::ByteBuffer question(&slice, 1);
  grpc::ByteBuffer answer;
  std::promise<grpc::Status> done;
  stub.UnaryCall(&context, method, {}, &question, &answer,
                 [&](const grpc::Status& status) { done.set_value(status); });
  grpc::Slice bytes;
  if (!done.get_future().get().ok() || !answer.DumpToSingleSlice(&bytes).ok()) return "";
  return {bytes.begin(), bytes.end()};
}

TEST_F(TrainTest, EveryProcessServesHealthReflectionAndMetrics) {
  Client client(Train({}));
  const Json status = AwaitUpdates();
  ASSERT_EQ(status.at("workers").size(), 7);
  for (const Json& worker : status.at("workers")) {
    SCOPED_TRACE(worker.dump());
    const std::string role = worker.at("role");
    EXPECT_EQ(Ask(worker.at("address"), "/grpc.health.v1.Health/Check", ""),
              "\x08\x01");  // SERVING
    EXPECT_THAT(Ask(worker.at("address"),
                    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", "\x3a\x01*"),
                HasSubstr("grpc.health.v1.Health"));  // For list_services.
    const std::string prefix = "dreamweir_" + (role == "coordinator" ? "experiment" : role) + "_";
    httplib::Client metrics("http://" + worker.at("metrics_address").get<std::string>());
    Await(prefix, [&] {
      const auto page = metrics.Get("/metrics");
      return page && page->body.find(prefix) != std::string::npos;
    });
    const bool has_torch =
        Must(ReadFile(absl::StrCat("/proc/", worker.at("pid").dump(), "/maps"))).find("libtorch") !=
        std::string::npos;
    EXPECT_EQ(has_torch, role != "coordinator" && role != "replay");
  }
  EXPECT_EQ(Dreamweir({"stop", run_.root()}).code, 0);
  EXPECT_EQ(client.Wait().code, 130);
}

TEST(BenchTest, ReportsTheTimeAndTheParameters) {
  const Json result = Dreamweir({"bench", "learner", "learners.sequence_length=2", "--threads", "1",
                                 "--seconds", "0", "--json"})
                          .json();
  EXPECT_EQ(result.at("parameters"), 637'381);
  EXPECT_GT(result.at("seconds_per_update"), 0);
}

}  // namespace
}  // namespace dreamweir::test
