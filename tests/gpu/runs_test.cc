// Whole runs, with the learners, the actors and the evaluator on GPUs.
#include "tests/gpu/gpu_test.h"
#include "tests/support/model_free.h"
#include "tests/support/world_models.h"

namespace dreamweir::test {
namespace {

constexpr char kActorsToo[] = "actors.device=cuda";

void ExpectFastPath(const Result& result) {
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("bfloat16, fused kernels, graphs"));
  EXPECT_THAT(result.json().at("warnings"), IsEmpty());
}

// Returns the GPU that a worker's log names.
std::string GpuOf(const RunDirectory& run, const std::string& worker) {
  const std::string log = Must(ReadFile(run.log(worker)));
  return log.substr(std::min(log.find("GPU "), log.size()), 5);
}

class LearningOnGpusTest : public GpuTest, public ::testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(, LearningOnGpusTest, ::testing::Values(1, 2));

TEST_P(LearningOnGpusTest, CartPoleIsLearned) {
  if (count_ < GetParam()) GTEST_SKIP() << "there is only one GPU";
  const Result result =
      Dreamweir({"train", "env.id=CartPole-v1", "agent.ppo={epochs: 4, minibatches: 4}",
                 "agent.ppo.optimizer.learning_rate=2e-3", "learners.device=cuda", kActorsToo,
                 absl::StrCat("learners.count=", GetParam()), "evaluation.every_env_steps=2048",
                 ComputesValues() ? "stop={eval_return: 150, env_steps: 1e5}" : "stop.updates=3",
                 "--run-dir", run_.root(), "--json"});
  ExpectFastPath(result);
  EXPECT_COMPUTED(Summary().at("stop_reason") == "eval_return");
}

class AgentOnGpusTest : public FakeGpuTest, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(, AgentOnGpusTest,
                         ::testing::Values("r2d2", "impala", "option_critic", "dual_policy",
                                           "v3_harmony", "v2", "v1", "planet", "retrieval"),
                         [](const auto& info) { return info.param; });

TEST_P(AgentOnGpusTest, TrainsOnRealBatchesAndIsEvaluated) {
  const bool has_model = std::ranges::count(kWorldModels, GetParam()) > 0;
  Words words = {"train",
                 "env={id: Catch-v0, kwargs: {size: 8}}",
                 has_model ? SettingsOf(GetParam()) : "agent=" + GetParam(),
                 "learners={device: cuda, batch_size: 4, sequence_length: 16}",
                 kActorsToo,
                 "actors.envs=4",
                 "replay.capacity=32MiB",
                 "stop.updates=3",
                 "evaluation.episodes=2",
                 "--run-dir",
                 run_.root(),
                 "--json"};
  if (has_model || GetParam() == "r2d2") words.insert(words.begin() + 3, "replay.prefill=200");
  ExpectFastPath(Dreamweir(words));
  EXPECT_TRUE(Summary().at("eval_return").is_number());
}

TEST_F(TwoGpusTest, TwoRanksResumeWhatOneBegan) {
  const Words on_gpus = {"learners.device=cuda", kActorsToo, "replay.selector=prioritized",
                         "--json"};
  for (const int ranks : {1, 2}) {
    Words words = on_gpus;
    words.push_back(absl::StrCat("learners.count=", ranks));
    words.push_back(absl::StrCat("stop.updates=", 5 * ranks));
    ExpectFastPath(Dreamweir(Train(words, ranks == 1 ? TinyConfig() : run_.config().string())));
  }
  EXPECT_EQ(Summary().at("updates"), 10);
  EXPECT_THAT(Must(ReadFile(run_.log("learner-1"))), HasSubstr("threads: 1"));
}

TEST_F(GpuTest, TwoRanksOnOneGpuAreRefused) {
  const Result result = Client(Train({"learners={count: 2, device: cuda}"}), "dreamweir",
                               {"CUDA_VISIBLE_DEVICES=0", "DREAMWEIR_FAKE_GPUS=1"})
                            .Wait();
  EXPECT_THAT(result.err, HasSubstr("took the same GPU"));
}

TEST_F(GpuTest, ADiffusionDreamTrainsAndDreamsWithGraphs) {
  const Result result = Dreamweir(
      Train({"stop.updates=10", "agent.diamond.optimizer.warmup=0", "learners.device=cuda",
             kActorsToo, "dream={learners: {device: cuda}, actors: {device: cuda}}", "--json"},
            SourceDirectory() / "tests/data/tiny_dream.yaml"));
  ExpectFastPath(result);
  EXPECT_GT(Summary().at("dream_steps"), 0);
  if (count_ < 4) return;
  EXPECT_THAT((Words{GpuOf(run_, "learner-0"), GpuOf(run_, "dream-learner-0"),
                     GpuOf(run_, "dream-actor-0"), GpuOf(run_, "actor-0")}),
              ElementsAre("GPU 0", "GPU 1", "GPU 2", "GPU 3"));
}

TEST_F(GpuTest, ARetrievalDreamDoesToo) {
  ExpectFastPath(Dreamweir(
      {"train", "env={id: Catch-v0, kwargs: {size: 8}}",
       "agent.diamond={widths: [4], memory_size: 6}",
       "dream.retrieval={latents: 5, conv_depth: 2, conv_stages: 2, capacity: 200}",
       "dream={pretrain_updates: 3, learners: {device: cuda, batch_size: 4, sequence_length: 4}}",
       "dream.actors={device: cuda, envs: 4}", "replay={prefill: 100, capacity: 16MiB}",
       "learners={device: cuda, batch_size: 4, sequence_length: 6}", "stop.updates=5",
       "agent.diamond.optimizer.warmup=0", "evaluation.episodes=2", "--run-dir", run_.root(),
       "--json"}));
  EXPECT_GT(Summary().at("dream_steps"), 0);
}

class SharedGpusTest : public ServerTest {};

TEST_F(SharedGpusTest, ExperimentsThatRunAtOnceGetDifferentGpus) {
  if (nn::gpu::ListGpus().value_or(std::vector<nn::gpu::Gpu>()).size() < 2)
    GTEST_SKIP() << "it needs two GPUs";
  Serve("local");
  Words gpus;
  for (const char* id : {"tiny-1", "tiny-2"}) {
    ASSERT_EQ(Call({"submit", TinyConfig(), "learners.device=cuda", "actors.count=1"}).code, 0);
    gpus.push_back(
        GpuOf(RunDirectory(AwaitUpdates(id).at("run_dir").get<std::string>()), "learner-0"));
  }
  EXPECT_THAT(gpus, ElementsAre("GPU 0", "GPU 1"));
}

}  // namespace
}  // namespace dreamweir::test
