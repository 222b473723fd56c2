// These need a GPU, and are skipped without one.
#include <set>

#include "common/agents/rehearsal.h"
#include "common/nn/gpu/checks.h"
#include "common/nn/streams.h"
#include "tests/end_to_end/harness.h"
#include "tests/support/model_free.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {
namespace {

class GpuTest : public RunTest {
 protected:
  void SetUp() override {
    const auto gpus = nn::gpu::ListGpus();
    if (!gpus.ok()) GTEST_SKIP() << gpus.status().message();
    count_ = static_cast<int>(gpus->size());
    nn::gpu::Use(gpu_);
  }

  // The state after updates on this rank's share, of which the second is not finite on rank 0.
  static Tensors TrainOn(nn::Collective& ranks, const std::string& graphs) {
    const auto spec =
        TinySpec({"learners={precision: float32, bucket_size: 8KiB}", "learners.graphs=" + graphs,
                  "agent.dreamer_v3.optimizer.eps=1e-2"});
    const torch::Device device(torch::kCUDA, ranks.rank());
    const auto updater = agents::MakeUpdater(spec, RichSpaces(), device, ranks);
    Must(agents::Rehearse(*updater, spec, RichSpaces(),
                          {.recorder = agents::ShortcutsFor(spec, device).recorder}));
    EXPECT_EQ(updater->uses_graphs(), spec.learners().graphs());
    for (const uint64_t seed : {5, 6, 7}) {
      const agents::Batch batch = ShareOf(RichBatch(spec, seed, device), ranks);
      if (seed == 6 && ranks.rank() == 0) batch.rows.at(column::kReward).fill_(NAN);
      const int64_t count = 4 / ranks.size();
      updater->Update(batch, nn::SeededNoise(seed, ranks.rank() * count, count, device));
    }
    return nn::ToTensors(nn::ToArrays(updater->trainer().state()));
  }

  static void ExpectAlike(const Tensors& got, const Tensors& expected) {
    for (const auto& [name, tensor] : expected)
      EXPECT_TRUE(CloseEach(got.at(name), tensor, 1e-3)) << name;
  }

  void ExpectLearning(Words overrides) {
    overrides.insert(overrides.end(), {"learners.device=cuda", "stop.eval_return=150"});
    const Result result = Dreamweir(Train(overrides, SourceDirectory() / "configs/cartpole.yaml"));
    ASSERT_EQ(result.code, 0) << result.err;
    EXPECT_THAT(result.err, AllOf(HasSubstr("fused kernels, graphs"), Not(HasSubstr("warning"))));
    EXPECT_GE(Summary().at("eval_return"), 150);
  }

  const torch::Device gpu_{torch::kCUDA, 0};
  nn::Collective alone_;
  int count_ = 0;
};

class TwoGpusTest : public GpuTest {
  void SetUp() override {
    GpuTest::SetUp();
    if (count_ == 1) GTEST_SKIP() << "there is only one GPU";
  }
};

TEST_F(GpuTest, EachKernelMatchesItsPlainTwin) {
  for (const auto& [name, status] : nn::gpu::CheckKernels(gpu_))
    EXPECT_EQ(status, absl::OkStatus()) << name;
}

TEST_F(GpuTest, AnUpdateMatchesTheCpus) {
  const auto spec = TinySpec({"learners.precision=float32"});
  EXPECT_TRUE(CloseOverall(MetricsAndGradients(spec, gpu_), MetricsAndGradients(spec), 1e-2));
}

TEST_F(GpuTest, Bfloat16StaysCloseToFloat32) {
  ExpectCloseInBfloat16(
      MetricsAndGradients(TinySpec({"learners={batch_size: 16, precision: bfloat16}"}), gpu_),
      MetricsAndGradients(TinySpec({"learners={batch_size: 16, precision: float32}"}), gpu_));
}

TEST_F(GpuTest, ReplaysGiveWhatEagerUpdatesGive) {
  ExpectAlike(TrainOn(alone_, "true"), TrainOn(alone_, "false"));
}

TEST_F(GpuTest, ModelFreeAgentsAreCapturedAndUpdateAsOnTheCpu) {
  for (const char* name : kModelFreeAgents) {
    SCOPED_TRACE(name);
    const TinyAgent agent(name, {"learners.precision=float32"});
    const auto train = [&](torch::Device device) {
      const auto updater = agents::MakeUpdater(agent.spec, agent.spaces, device, alone_);
      Must(agents::Rehearse(*updater, agent.spec, agent.spaces,
                            agents::ShortcutsFor(agent.spec, device)));
      updater->Update(agent.MakeBatch(5, device), nn::SeededNoise(5, 0, 8, device));
      return nn::ToTensors(nn::ToArrays(updater->trainer().model_weights()));
    };
    ExpectAlike(train(gpu_), train(torch::kCPU));
  }
}

TEST_F(GpuTest, AfterAFailedCaptureMemoryIsStillFreed) {
  nn::Recording recording(alone_);
  EXPECT_ANY_THROW(recording.Capture(*nn::gpu::MakeGraphRecorder(),
                                     [&] { torch::ones(1, gpu_).item<float>(); }));
  nn::Courier courier(gpu_);
  std::set<void*> addresses;
  for (int i = 0; i < 50; ++i) {
    const Tensor image = courier.Upload({{"image", torch::ones({1 << 22})}}).Open().at("image");
    EXPECT_EQ(image.sum().item<float>(), 1 << 22);
    addresses.insert(image.data_ptr());
  }
  EXPECT_LT(addresses.size(), 10);
}

TEST_F(GpuTest, UploadsArriveWholeWhileTheGpuIsBusy) {
  nn::Courier courier(gpu_);
  const Tensor busy = torch::ones({4096, 4096}, gpu_);
  std::vector<Tensor> means;
  for (int i = 0; i < 20; ++i) {
    const auto parcel = courier.Upload({{"image", torch::full({1 << 24}, i, torch::kUInt8)}});
    busy.mm(busy);
    means.push_back(parcel.Open().at("image").mean(torch::kFloat64));
  }
  EXPECT_TRUE(CloseEach(torch::stack(means).cpu(), torch::arange(20), 1e-9));
}

TEST_F(GpuTest, CartPoleIsLearnedInBfloat16WithActorsOnTheGpuToo) {
  ExpectLearning({"actors.device=cuda"});
}

TEST_F(GpuTest, TwoRanksOnOneGpuAreRefused) {
  const Result result =
      Client(Train({"learners={count: 2, device: cuda}"}), "dreamweir", {"CUDA_VISIBLE_DEVICES=0"})
          .Wait();
  EXPECT_THAT(result.err, HasSubstr("took the same GPU"));
}

TEST_F(TwoGpusTest, NcclRanksStayIdenticalAndTrainAsOneDoes) {
  const auto states =
      OnRanks(2, [](nn::Collective& ranks) { return TrainOn(ranks, "false"); }, /*gpus=*/true);
  EXPECT_TRUE(CloseOverall(states[1], states[0], 0));
  ExpectAlike(states[0], TrainOn(alone_, "false"));
}

TEST_F(TwoGpusTest, CartPoleIsLearnedByTwoProcesses) { ExpectLearning({"learners.count=2"}); }

TEST_F(GpuTest, ADreamTrainsAndDreamsWithGraphs) {
  const Result result = Dreamweir(Train(
      {"stop.updates=20", "dream={learners: {device: cuda}, actors: {device: cuda}}", "--json"},
      SourceDirectory() / "tests/data/tiny_dream.yaml"));
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(result.json().at("warnings"), IsEmpty());
  EXPECT_GT(result.json().at("dream_steps"), 0);
}

}  // namespace
}  // namespace dreamweir::test
