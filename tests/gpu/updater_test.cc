// The checks at a learner's start, on faults that are planted in a trainer.
#include "common/agents/runtime/warm_up.h"
#include "common/nn/kernels/cuda/fake/fake.h"
#include "tests/gpu/gpu_test.h"
#include "tests/support/dreamer.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {
namespace {

using nn::fused::Path;

// Not a Dreamer: moves a vector towards the mean of a batch's rewards and noise. `flaw` spoils it.
class Averager final : public agents::Trainer {
 public:
  enum class Flaw {
    kNone,
    kCountsOnTheHost,
    kReadsBack,
    kUploads,
    kDriftsOnlyOnce,
    kHostTensor,
    kFreesAnInput,
    kOtherGpu
  };

  Averager(nn::Collective& ranks, Flaw flaw) : ranks_(ranks), flaw_(flaw) {}

  int64_t rows_per_sequence() const override { return 7; }
  int64_t parameter_count() const override { return 1; }
  const Tensors& policy_weights() const override { return state_; }
  const Tensors& model_weights() const override { return state_; }
  const Tensors& state() const override { return state_; }

  Result Update(const agents::Batch& batch, const nn::Noise& noise) override {
    const Tensor target = batch.rows.at(column::kReward).mean() +
                          noise.Generate("x", nn::Noise::Kind::kNormal, {}, 1).mean();
    if (flaw_ == Flaw::kCountsOnTheHost) target.add_(++calls_);
    if (flaw_ == Flaw::kReadsBack) target.add_(target.item<double>());
    if (flaw_ != Flaw::kDriftsOnlyOnce || ++calls_ == 1) state_.at("drift").add_(1e-8);
    if (flaw_ == Flaw::kUploads) target.add_(torch::ones({}).to(target.device()));
    if (flaw_ == Flaw::kHostTensor) target.add_(torch::ones({}));
    if (flaw_ == Flaw::kFreesAnInput) target.add_(std::exchange(earlier_, target.clone()));
    if (flaw_ == Flaw::kOtherGpu) target.add_(torch::ones({}, torch::Device(torch::kCUDA, 0)));
    ranks_.AllReduce(target);
    return {{{"mean", state_.at("mean").lerp_(target, 0.5)}}};
  }

 private:
  nn::Collective& ranks_;
  Flaw flaw_;
  int calls_ = 0;
  Tensors state_ = {{"mean", torch::zeros({}, torch::kCUDA)},
                    {"drift", torch::zeros(100, torch::kCUDA)}};
  Tensor earlier_ = torch::zeros({}, torch::kCUDA);
};

using Flaw = Averager::Flaw;
using ::testing::ThrowsMessage;

class UpdaterTest : public FakeGpuTest {
 protected:
  static agents::Updater MakeUpdater(Flaw flaw, nn::Collective& ranks, torch::Device device) {
    return {[=](nn::Collective& group) { return std::make_unique<Averager>(group, flaw); }, ranks,
            device};
  }

  absl::Status WarmUpAndVerify(agents::Updater& updater, const absl::Status& kernels = {}) const {
    return agents::WarmUpAndVerify(updater, spec_, RichSpaces(),
                                   {kernels, nn::gpu::MakeGraphRecorder()});
  }

  void ExpectThrow(Flaw flaw, const std::string& words) {
    agents::Updater updater = MakeUpdater(flaw, alone_, gpu_);
    EXPECT_THAT([&] { WarmUpAndVerify(updater).IgnoreError(); },
                ThrowsMessage<c10::Error>(HasSubstr(words)));
  }

  // Returns what each of 2 ranks is told, when the second has `flaw` or a kernel that fails.
  std::vector<absl::Status> OnTwoRanks(Flaw flaw, const absl::Status& kernels = {}) const {
    const auto rehearse = [&](nn::Collective& ranks) {
      const bool second = ranks.rank() == 1;
      const torch::Device device(torch::kCUDA, ranks.rank());
      agents::Updater updater = MakeUpdater(second ? flaw : Flaw::kNone, ranks, device);
      absl::Status status = WarmUpAndVerify(updater, second ? kernels : absl::OkStatus());
      EXPECT_EQ(updater.uses_graphs(), status.ok());
      EXPECT_EQ(nn::fused::CurrentPath() == Path::kPlain, !kernels.ok());
      const Tensor& mean = updater.trainer().state().at("mean");
      EXPECT_EQ(mean.item<double>(), 0);
      updater.Update(ShareOf(RichBatch(spec_, 0, device), ranks), nn::SeededNoise(0, 0, 3, device));
      EXPECT_NE(mean.item<double>(), 0);
      return status;
    };
    return OnRanks(2, rehearse, /*gpus=*/true);
  }

  const v1::ExperimentSpec spec_ = TinySpec({"learners.batch_size=6"});
};

auto Says(const std::string& words) { return FailsWith(absl::StatusCode::kInternal, words); }

TEST_F(UpdaterTest, AnyTrainerCanBeCaptured) {
  EXPECT_THAT(OnTwoRanks(Flaw::kNone), ElementsAre(absl::OkStatus(), absl::OkStatus()));
}

TEST_F(UpdaterTest, AKernelThatFailsOnOneRankSendsAllDownThePlainPath) {
  EXPECT_THAT(OnTwoRanks(Flaw::kNone, absl::InternalError("off by 3")),
              ElementsAre(Says("on learner-1"), Says("off by 3")));
}

TEST_F(UpdaterTest, AWaitInsideACaptureCostsAllRanksTheGraphsButNotTheKernels) {
  for (const Flaw flaw : {Flaw::kReadsBack, Flaw::kUploads}) {
    EXPECT_THAT(OnTwoRanks(flaw),
                ElementsAre(Says("on learner-1"), Says("waits for the GPU inside a capture")));
  }
}

TEST_F(UpdaterTest, SoDoesAReplayThatDiffers) {
  EXPECT_THAT(OnTwoRanks(Flaw::kCountsOnTheHost), ::testing::Each(Says("in a replay")));
  EXPECT_THAT(OnTwoRanks(Flaw::kDriftsOnlyOnce),
              ElementsAre(Says("on learner-1"), Says("drift differs")));
}

TEST_F(UpdaterTest, AHostTensorInAnUpdateIsCaught) {
  ExpectThrow(Flaw::kHostTensor, "mixes a host tensor");
}

TEST_F(UpdaterTest, AFreedInputOfAGraphIsCaught) {
  ExpectThrow(Flaw::kFreesAnInput, "a graph uses memory that has been freed");
}

TEST_F(UpdaterTest, AWrongDeviceIndexIsCaught) {
  EXPECT_THAT([] { torch::ones(1, torch::Device(torch::kCUDA, 2)); },
              ThrowsMessage<c10::Error>(HasSubstr("has not taken cuda:2")));
  nn::gpu::Use(torch::Device(torch::kCUDA, 0));
  nn::gpu::Use(gpu_);
  ExpectThrow(Flaw::kOtherGpu, "runs on cuda:3, but was given memory of cuda:0");
}

TEST_F(UpdaterTest, AKernelThatIsGivenHostMemoryIsCaught) {
  float on_host = 0;
  EXPECT_THAT([&] { nn::gpu::LaunchOnGpu(gpu_, 1, 1, nn::gpu::Uniform{0, 0, 1, 1, &on_host}); },
              ThrowsMessage<c10::Error>(HasSubstr("Uniform was given memory that is the host's")));
}

TEST_F(UpdaterTest, AColumnThatTheGraphsLackIsAnError) {
  agents::Updater updater = MakeUpdater(Flaw::kNone, alone_, gpu_);
  Must(WarmUpAndVerify(updater));
  agents::Batch batch = RichBatch(spec_, 0, gpu_);
  batch.rows["mask"] = batch.rows.at(column::kIsFirst);
  EXPECT_THAT([&] { updater.Update(batch, nn::SeededNoise(0, 0, 6, gpu_)); },
              ThrowsMessage<c10::Error>(HasSubstr("a batch without mask")));
}

TEST_F(UpdaterTest, AGraphThatFailsToEndBeforeACollectiveIsEndedOnce) {
  struct Failing : nn::GraphRecorder {
    void Begin() override { ++open; }
    std::function<void()> End() override {
      TORCH_CHECK(--open < -9, "out of memory");
      return {};
    }
    int open = 0;
  } recorder;
  struct Two : nn::Collective {
    int size() const override { return 2; }
  } ranks;
  nn::Recording recording(ranks);
  EXPECT_THAT(
      [&] { recording.Capture(recorder, [&] { recording.AllReduce(torch::ones(1, gpu_)); }); },
      ThrowsMessage<c10::Error>(HasSubstr("out of memory")));
  EXPECT_EQ(recorder.open, 0);
}

TEST_F(UpdaterTest, ACopyFromAGpuThatWaitsForALostRankThrows) {
  const auto ranks = nn::JoinProcessGroup(c10::make_intrusive<c10d::HashStore>(),
                                          {.device = gpu_, .timeout = absl::Seconds(1)});
  const Tensors weights = {{"x", torch::ones(1, gpu_)}};
  nn::gpu::fake::Stall(true);
  EXPECT_THAT([&] { nn::ToArrays(weights); }, ThrowsMessage<c10::Error>(HasSubstr("a lost rank")));
  nn::gpu::fake::Stall(false);
}

}  // namespace
}  // namespace dreamweir::test
