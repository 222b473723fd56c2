#include "common/run/summary.h"

#include "common/telemetry/scalar_log.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

class RunFilesTest : public ::testing::Test {
 protected:
  TemporaryDirectory directory_;
  RunDirectory run_{directory_.path()};
};

TEST_F(RunFilesTest, ASummaryOfFormat1Opens) {
  Must(WriteFileAtomically(run_.summary(), R"({"id": "a-1", "name": "a", "state": "succeeded",
      "env_steps": 9000000000, "dream_steps": 0, "updates": 7, "eval_return": -1.5, "train_return": null,
      "wall_seconds": 2.5, "starts": 2, "restarts": 1, "stop_reason": "updates", "error": null,
      "env_frames": 8, "model_updates": 0, "revision": "abc", "format_version": 1,
      "hardware": {"cpu": "x", "cores": 2, "memory_bytes": 9000000000, "learner": null}})"));
  const std::string before = Must(ReadFile(run_.summary()));
  const v1::ExperimentStatus status = Must(ReadSummary(run_));
  EXPECT_EQ(status.state(), v1::STATE_SUCCEEDED);
  EXPECT_FALSE(status.has_train_return());
  Must(WriteSummary(run_, status));
  EXPECT_EQ(nlohmann::json::parse(Must(ReadFile(run_.summary()))), nlohmann::json::parse(before));
}

TEST_F(RunFilesTest, AForeignOrLaterSummaryIsRefused) {
  for (const char* text :
       {"", "[]", R"({"accuracy": 1})", R"({"format_version": 2, "state": "stopped"})"}) {
    Must(WriteFileAtomically(run_.summary(), text));
    EXPECT_THAT(ReadSummary(run_),
                FailsWith(absl::StatusCode::kFailedPrecondition, "summary.json"));
  }
}

TEST_F(RunFilesTest, ScalarsGoOnAfterALineThatWasCutShort) {
  Must(run_.Create());
  Must(AppendToFile(run_.metrics(), "{\"env_st"));
  Must(telemetry::ScalarLog(run_, 2).Write({5, 2, 0.5, {{"loss/total", 1.5}, {"kl", NAN}}}));
  EXPECT_EQ(Must(ReadFile(run_.metrics())),
            "{\"env_st\n{\"env_steps\":5,\"updates\":2,\"wall_seconds\":0.5,\"start\":2,\"kl\":"
            "null,\"loss/"
            "total\":1.5}\n");

  const std::string events = Must(ReadFile(ListDirectory(run_.tensorboard()).at(0)));
  // A record starts with its length.
  EXPECT_EQ(events.substr(0, 8), std::string("\x1a\0\0\0\0\0\0\0", 8));
  EXPECT_THAT(events, AllOf(HasSubstr("brain.Event:2"),
                            HasSubstr(std::string("loss/total\x15\0\0\xc0\x3f", 15))));
}

}  // namespace
}  // namespace dreamweir::test
