// With any GPUs hidden, so that these mean the same on every machine and in both builds.
#include "common/data/weights.h"
#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

using ::testing::AnyOf;
using DevicesTest = RunTest;

Result WithoutGpus(const Words& arguments) {
  return Client(arguments, "dreamweir", {"CUDA_VISIBLE_DEVICES="}).Wait();
}

auto SaysWhy() {
  return AnyOf(HasSubstr("has no CUDA"), HasSubstr("driver"), HasSubstr("CUDA_VISIBLE_DEVICES"));
}

TEST_F(DevicesTest, CudaWithoutAGpuIsAnErrorThatSaysWhy) {
  for (const std::string key : {"learners.device", "actors.device"}) {
    const Result result = WithoutGpus(Train({key + "=cuda", "supervision.max_restarts=0"}));
    EXPECT_NE(result.code, 0);
    EXPECT_THAT(result.err, AllOf(HasSubstr(key + " is cuda, but"), SaysWhy()));
  }
}

TEST_F(DevicesTest, AutoSaysWhatItChoseAndWhy) {
  const Result result =
      WithoutGpus(Train({"learners={device: auto, precision: bfloat16}", "stop.updates=20"}));
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("learner-0 runs on the CPU"), SaysWhy(), HasSubstr("bfloat16")));
}

TEST_F(DevicesTest, EvaluationAndCheckpointRunBeforeTheFirstUpdate) {
  Client client(
      Train({"replay.prefill=1e12", "replay.capacity=1MiB", "evaluation.every_env_steps=1e12"}));
  Await("both", [&] { return Exists(run_.evaluated_model()) && Exists(run_.checkpoint(0)); });
  EXPECT_EQ(Must(ReadWeights(run_.checkpoint(0))).arrays.at("optimizer/steps").values<int64_t>()[0],
            0);
  EXPECT_EQ(Dreamweir({"stop", run_.root(), "--json"}).json().at("updates"), 0);
}

TEST_F(DevicesTest, DoctorSkipsWhatItCannotCheck) {
  const Result result = WithoutGpus({"doctor", "--json"});
  EXPECT_EQ(result.code, 0);
  const Json report = result.json();
  EXPECT_THAT(report.at("gpus"), IsEmpty());
  EXPECT_TRUE(report.at("shared_memory_bytes").is_number());
  ASSERT_EQ(report.at("checks").size(), 4);
  for (const Json& check : report.at("checks")) {
    EXPECT_EQ(check.at("result"),
              check.at("name").get<std::string>().starts_with("Gloo") ? "ok" : "skipped");
  }
}

}  // namespace
}  // namespace dreamweir::test
