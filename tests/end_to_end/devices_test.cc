// With any GPUs hidden, so that these mean the same on every machine and in both builds.
#include <absl/strings/match.h>

#include "common/formats/weights.h"
#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

using ::testing::AnyOf;
using DevicesTest = RunTest;

Result WithoutGpus(const Words& arguments) {
  return Client(arguments, "dreamweir", {"CUDA_VISIBLE_DEVICES=", "DREAMWEIR_FAKE_GPUS=0"}).Wait();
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

TEST_F(DevicesTest, AnotherLibTorchIsRefusedAtTheStart) {
  const std::string other =
      "LD_PRELOAD=" + (ProgramDirectory() / "../tests/libother_torch.so").string();
  const Result result = Client({"doctor"}, "dreamweir", {other}).Wait();
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("but was started with 2.99"));
}

TEST_F(DevicesTest, LaunchesAreCountedByPhase) {
  const auto count = [](int steps) {
    return Dreamweir({"bench", "launches", TinyConfig(), "env.id=Catch-v0", "--json",
                      absl::StrCat("learners.sequence_length=", steps)});
  };
  const Result first = count(4);
  if (absl::StrContains(first.err, "only a build without CUDA")) GTEST_SKIP() << first.err;
  const Json few = first.json().at("phases"), many = count(8).json().at("phases");
  for (const char* phase : {"scan", "scan, backward"})
    EXPECT_GT(many.at(phase).at("launches"), 1.3 * few.at(phase).at("launches").get<double>());
  for (const char* phase : {"imagination", "decoder, backward", "encoder"}) {
    EXPECT_EQ(many.at(phase).at("launches"), few.at(phase).at("launches")) << phase;
    EXPECT_GT(many.at(phase).at("bytes_moved"), 1.2 * few.at(phase).at("bytes_moved").get<double>())
        << phase;
  }
  EXPECT_GT(first.json().at("bytes_moved"), few.at("scan").at("bytes_moved"));
  EXPECT_EQ(few.at("optimizer").at("launches"), 4);
}

TEST_F(DevicesTest, UpdatesKeepToTheirBudgetsOfLaunchesAndBytes) {
  const auto count = [](const std::string& agent, const std::string& learners) {
    return Dreamweir(
        {"bench", "launches", "env={id: Catch-v0, kwargs: {size: 64}}", agent, learners, "--json"});
  };
  const Result r2d2 =
      count("agent.r2d2={burn_in: 40, state_interval: 40, network: {memory_size: 512}}",
            "learners={batch_size: 4, sequence_length: 80}");
  if (absl::StrContains(r2d2.err, "only a build without CUDA")) GTEST_SKIP() << r2d2.err;
  EXPECT_LE(r2d2.json().at("launches"), 2500);
  for (const auto& [size, bytes] : {std::pair{"1m", 2.9e9}, {"12m", 10.08e9}, {"200m", 65e9}}) {
    const Json dreamer = count(absl::StrCat("agent.dreamer_v3.size=", size),
                               "learners={batch_size: 16, sequence_length: 64}")
                             .json();
    EXPECT_LE(dreamer.at("launches"), 3000) << size;
    EXPECT_LE(dreamer.at("bytes_moved"), bytes) << size;
  }
}

TEST_F(DevicesTest, TheKernelsOfAnUpdateAreTimed) {
  const Json kernels =
      Dreamweir({"bench", "learner", TinyConfig(), "--seconds=0", "--kernels", "--json"})
          .json()
          .at("kernels");
  EXPECT_GT(kernels.front().at("seconds"), kernels.back().at("seconds"));
  EXPECT_THAT(kernels.dump(), HasSubstr("imagination"));
}

}  // namespace
}  // namespace dreamweir::test
